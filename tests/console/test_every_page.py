import asyncio

import pytest
from playwright.async_api import expect

from tests.console.browser import (
    MARKUP,
    PHONE,
    assert_accessible,
    button,
    csv_file,
    go_to,
)
from tests.support.tenant import data, fresh_number

LONG_MARKUP = MARKUP + "x" * 80


@pytest.mark.parametrize(
    ("device", "title"),
    [
        ({"locale": "es-MX"}, "Mensajes programados"),
        (PHONE | {"locale": "pt-BR", "color_scheme": "dark"}, "Mensagens agendadas"),
    ],
    ids=["desktop", "dark-phone"],
)
async def test_markup_stays_text_and_axe_finds_nothing_serious(
    console, tenant, gateway, endpoint, device, title
):
    account = await tenant.account()
    await tenant.api.put(
        "/whatsapp/accounts/z<img>", json={"instance": tenant.id, "ownerUserId": "agent"}
    )
    await gateway.logout(account.instance)
    ticket = await tenant.ticket(account, contactId=MARKUP)
    labels = {"reference": LONG_MARKUP, "metadata": {MARKUP: LONG_MARKUP}}
    await tenant.schedule(ticket, LONG_MARKUP, after=3600, **labels)
    request = {"name": LONG_MARKUP, "message": MARKUP, "recipients": [{"number": fresh_number()}]}
    data(await tenant.api.post("/whatsapp/campaigns?account_id=main", json=request))
    page = await console(token=tenant.token(name=MARKUP), ticket=ticket.id, **device)

    async def check(part, text=""):
        await expect(page.locator(part).first).to_contain_text(text)
        await expect(page.locator(".skeleton")).to_have_count(0)
        await expect(page.locator("img:not(.brand img)")).to_have_count(0)
        await assert_accessible(page)

    async def check_dialog(opener, part, text=""):
        await page.locator(opener).last.click()
        await check(f"dialog {part}", text)
        await page.keyboard.press("Escape")

    await expect(page.get_by_role("heading", level=1)).to_have_text(title)
    await expect(page.locator(".user")).to_have_text(MARKUP)
    await expect(page.locator(".ticket-card")).to_contain_text(MARKUP)
    await check(".message", LONG_MARKUP)
    await check_dialog(".message button", ".bubble", LONG_MARKUP)
    await check_dialog(".page-head .primary", "form")

    await page.locator("nav [href='/queue']").click()
    await expect(page.locator(".banner")).to_be_visible()
    await check(".message", MARKUP)
    await check_dialog(".page-head .primary", "form")

    await page.locator("nav [href='/campaigns']").click()
    await check(".campaign h2", LONG_MARKUP)
    cell = MARKUP.replace('"', "'")
    lines = ["Phone,Name", f"{fresh_number()},{cell}", f"{cell},x"]
    await page.locator("[type=file]").set_input_files(csv_file("<img>.csv", lines))
    await page.locator("textarea[name=message]").fill("{{name}}")
    await page.locator("dialog [type=submit]").click()
    await expect(page.locator("dialog tbody")).to_contain_text(cell)
    await check("dialog .bubble", cell)
    await page.keyboard.press("Escape")
    await check("dialog.narrow")
    await page.locator("dialog .danger").click()
    await check_dialog(".campaign-foot button:nth-last-child(2)", ".facts")

    await page.locator(".bell").click()
    await check(".notification")
    await go_to(page, "/settings")
    await check(".settings")

    await go_to(page, "/messages")
    await page.locator("summary").click()
    await check(".message", MARKUP)
    await check_dialog(".message button", "pre", "<img src=x")

    await go_to(page, "/usage")
    await check(".figures")

    receiver = await endpoint(tenant, 500)
    data(await tenant.api.patch(receiver.path, json={"url": f"{receiver.url}?<img>"}))
    await go_to(page, "/webhooks")
    await check(".endpoint h2", "?<img>")
    await check_dialog(".endpoint button:nth-child(2)", ".delivery", "HTTP 500")
    await page.locator(".page-head .primary").click()
    await page.locator("[type=radio]").last.check()
    await check("dialog .event-types", "MessageSent")


@pytest.mark.parametrize(
    ("path", "route", "empty"),
    [
        ("/scheduled", "scheduled-messages/mine", "Nothing scheduled yet"),
        ("/queue", "whatsapp/queue", "Nothing is waiting"),
        ("/campaigns", "whatsapp/campaigns", "No campaigns yet"),
        ("/notifications", "notifications", "No notifications"),
        ("/messages", "messages", "No messages yet"),
        ("/webhooks", "webhook-endpoints", "No endpoints yet"),
    ],
)
async def test_a_list_has_its_loading_error_and_empty_state(
    console, new_page, tenant, path, route, empty
):
    await tenant.account()
    page, answer = await new_page(), asyncio.Event()

    async def fail(request):
        await answer.wait()
        await request.fulfill(status=502, body="<h1>Bad gateway</h1>")

    await page.route(lambda url: f"/api/v1/{route}?" in url, fail)
    await console(path, page=page)
    await expect(page.locator(".shell .card").last.get_by_label("Loading")).to_be_visible()
    answer.set()
    await expect(page.locator(".notice[role=alert]")).to_contain_text(
        "recado is not available just now"
    )
    await button(page, "Try again").focus()
    await page.unroute_all()
    await page.keyboard.press("Enter")
    await expect(page.get_by_text(empty)).to_be_visible()
    await expect(page.locator(".notice[role=alert]")).to_have_count(0)


async def test_the_browser_refuses_inline_script_and_markup_from_strings(browser, stack):
    async with await browser.new_context() as context:
        page = await context.new_page()
        await page.goto(stack.api_url)
        with pytest.raises(Exception, match="TrustedHTML"):
            await page.evaluate("markup => { document.body.innerHTML = markup }", MARKUP)
        with pytest.raises(Exception, match=r"TrustedScript|Content Security Policy"):
            await page.add_script_tag(content="document.title = 1")
