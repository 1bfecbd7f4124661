"""The operator's page of gateways. test_gateway_page.py is about the simulator's own page."""

from playwright.async_api import expect

from tests.console.browser import (
    ALL_THAT_IS_KEPT,
    MARKUP,
    PHONE,
    assert_accessible,
    button,
    dialog,
    fault,
    field,
    toast,
)
from tests.support.cloud import OPERATOR
from tests.support.tenant import data, refusal


def entry(page, id):
    return page.locator(".entry").filter(has=page.get_by_role("heading", name=id, exact=True))


async def test_a_cloud_gateway_shows_what_to_paste_at_meta_and_keeps_no_credential(
    console, tenant, cloud
):
    token = tenant.token(permissions=OPERATOR)
    clipboard = ["clipboard-read", "clipboard-write"]
    page = await console("/gateways", token=token, permissions=clipboard)
    await button(page, "Add a gateway").click()
    await field(page, "Meta's Cloud API").check()
    await field(page, "API address").fill(cloud.url)
    await field(page, "Business account id").fill(cloud.business)
    await field(page, "Access token").fill(cloud.access_token)
    await field(page, "App secret").fill(cloud.app_secret)
    await field(page, "Gateway id").fill("default")
    await button(page, "Save").click()
    await expect(fault(page, "Gateway id")).to_have_text("That id is in use. Choose another.")
    await field(page, "Gateway id").fill(cloud.id)
    assert await page.evaluate("localStorage.length") == 0
    await button(page, "Save").click()

    await button(page, "Copy: Verify token").click()
    await expect(toast(page)).to_have_text("Copied.")
    verify_token = await page.evaluate("navigator.clipboard.readText()")
    address = await dialog(page).locator("code").first.inner_text()
    await assert_accessible(page)
    await button(page, "Done").click()
    await expect(entry(page, cloud.id)).to_contain_text("Meta has not verified the webhook yet")
    await cloud.verify(address, verify_token)
    await page.reload()
    await expect(entry(page, cloud.id)).to_contain_text(f"{address}Verified by Meta")

    await button(entry(page, cloud.id), "Edit").click()
    await expect(field(page, "API address")).to_have_value(cloud.url)
    await expect(field(page, "Access token")).to_have_value("")
    kept = await page.evaluate(ALL_THAT_IS_KEPT) + await page.content()
    assert not [it for it in (cloud.access_token, cloud.app_secret, verify_token) if it in kept]


async def test_a_gateway_is_changed_and_is_deleted_only_once_no_account_uses_it(console, tenant):
    id, stack = f"evolution-{tenant.id}", tenant.stack
    key = stack.environment["RECADO_GATEWAY_KEY"]
    operator = tenant.client(permissions=OPERATOR)
    page = await console("/gateways", token=tenant.token(permissions=OPERATOR), **PHONE)
    await expect(entry(page, "default")).to_contain_text("environment variables define this")
    await expect(entry(page, "default").get_by_role("button")).to_have_count(0)

    await button(page, "Add a gateway").click()
    await field(page, "Gateway id").fill(id)
    await field(page, "API address").fill(f"{stack.gateway_url}?key=1")
    await field(page, "API key").fill(key)
    await field(page, "Only for the organisation").fill(MARKUP)
    await button(page, "Save").click()
    await expect(fault(page, "API address")).to_contain_text("without a user, a password")
    await field(page, "API address").fill(stack.gateway_url)
    await button(page, "Save").click()
    await expect(entry(page, id)).to_contain_text(MARKUP)
    await assert_accessible(page)

    await button(entry(page, id), "Edit").click()
    await field(page, "Only for the organisation").fill(tenant.id)
    await button(page, "Save").click()
    await expect(fault(page, "API key")).to_have_text("Fill this in.")
    await field(page, "API key").fill(key)
    await button(page, "Save").click()
    await expect(entry(page, id)).to_contain_text(f"Only for the organisation{tenant.id}")

    binding = {"gateway": id, "instance": tenant.id, "ownerUserId": "agent"}
    data(await operator.put("/whatsapp/accounts/main", json=binding))
    await button(entry(page, id), "Delete").click()
    await button(dialog(page), "Delete").click()
    await expect(dialog(page).get_by_role("alert")).to_contain_text("Accounts use this gateway")
    data(await operator.delete("/whatsapp/accounts/main"))
    await button(dialog(page), "Delete").click()
    await expect(entry(page, id)).to_have_count(0)
    assert refusal(await operator.get(f"/gateways/{id}"))[0] == 404
