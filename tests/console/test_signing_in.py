from datetime import timedelta

from playwright.async_api import expect

from tests.console.browser import button, field, row
from tests.support.identity import identity_provider


async def test_a_link_opens_its_ticket_and_its_token_is_in_no_address(console, new_page, tenant):
    await tenant.api.put("/tickets/a%2Fb%20c", json={"contactId": "contact-7"})
    token, page, addresses = tenant.token(name="Atención"), await new_page(), []
    page.on("request", lambda request: addresses.append(request.url))

    await console(page=page, token=token, ticket="a%2Fb%20c")

    await expect(page.locator(".ticket-card")).to_contain_text("Ticket a/b cOpencontact-7")
    assert page.url == f"{tenant.stack.api_url}/scheduled?ticket=a%2Fb+c"
    assert not [it for it in addresses[1:] if token in it]
    await page.reload()
    await expect(page.locator(".user")).to_have_text("Atención")

    await page.evaluate("token => location.hash = `token=${token}`", tenant.token("other"))
    await expect(page.locator(".user")).to_have_text("other")
    await button(page, "Sign out").click()
    await expect(page.get_by_role("heading")).to_have_text("Sign in from your helpdesk")
    assert await page.evaluate("sessionStorage.getItem('recado.token')") is None


async def test_a_token_that_does_not_work_says_why(console, new_page, tenant):
    page = await new_page()
    for token, heading in (
        (tenant.token()[:-4], "This sign-in link does not work"),
        (tenant.token(lifetime=timedelta(hours=-1)), "Your session has expired"),
        (tenant.token()[:-9] + "…", "This sign-in link does not work"),
        ("nonsense", "This sign-in link does not work"),
    ):
        await page.goto("about:blank")
        await console(page=page, token=token)
        await expect(page.get_by_role("heading")).to_have_text(heading)


async def test_what_a_token_cannot_do_is_not_offered(console, tenant):
    await tenant.account()
    await tenant.api.post("/whatsapp/queue/pause")
    await tenant.enqueue("Waiting")
    await tenant.schedule(await tenant.ticket(), "Later", after=3600)
    page = await console(token=tenant.token(permissions=["MESSAGE_READ"]))
    offered = page.locator("main button:not(.tabs *, .search *)")

    for link, text in (("Scheduled", "Later"), ("Queue", "Waiting")):
        await page.get_by_role("link", name=link).click()
        await expect(row(page, text)).to_be_visible()
        await expect(offered).to_have_accessible_name("Details and history")
    await page.get_by_role("link", name="Campaigns").click()
    await expect(page.get_by_text("No campaigns yet")).to_be_visible()
    await expect(page.locator("main button, main input")).to_have_count(0)
    await page.get_by_role("link", name="Settings").click()
    await expect(field(page, "Queue enabled")).to_be_disabled()
    await expect(field(page, "Time zone").or_(offered)).to_have_count(0)


async def test_a_user_without_an_account_is_told_so(console, tenant):
    page = await console("/queue")
    await expect(page.get_by_text("You have no WhatsApp account")).to_be_visible()
    await expect(page.locator("nav a")).to_have_text(
        ["Scheduled", "Messages", "Usage", "Webhooks", "Settings", "Personal data", "Accounts"]
    )


async def test_a_reader_with_no_messages_is_not_told_to_write_one(console, tenant):
    page = await console(token=tenant.token(permissions=["MESSAGE_READ"]))
    await expect(page.locator(".empty")).to_contain_text("You cannot schedule one now")


async def test_a_link_signed_by_an_identity_provider_opens_the_console(new_page, make_stack):
    async with identity_provider() as provider:
        trust = {"JWKS_URL": provider.url, "JWT_ISSUER": "idp", "JWT_AUDIENCE": "us"}
        variables = {f"RECADO_{name}": value for name, value in trust.items()}
        stack = await make_stack(environment=variables | {"RECADO_JWT_SECRET": ""})
        claims = {"name": "Ana", "permissions": ["MESSAGE_READ", "TENANT_ADMIN"]}
        page = await new_page(locale="pt-BR")

        await page.goto(f"{stack.api_url}/settings#token={provider.token('old', **claims)}")

        await expect(page.locator(".user")).to_have_text("Ana")
        await expect(page.locator(".socket.live")).to_be_visible()
        await button(page, "Salvar").click()
        await expect(page.locator(".toast")).to_have_text("Salvo para a organização.")

        await page.goto(f"{stack.api_url}/#token={provider.token('new', **claims)}")
        await expect(page.get_by_role("heading")).to_contain_text("não funciona")
