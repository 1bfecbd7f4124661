"""The focus stays near what was pressed, when that goes away."""

from playwright.async_api import expect

from tests.console.browser import button, dialog, drop, field, row
from tests.queue.steps import campaign
from tests.support.files import PDF


def holding_focus(page, selector):
    return expect(page.locator(f"{selector}:focus-within"))


async def test_pausing_paging_and_deleting_keep_the_keyboards_place(console, tenant):
    await tenant.account()
    await campaign(tenant, 23, send_at="2060-01-01T09:00")
    page = await console("/queue")

    await button(page, "Pause").press("Enter")
    await expect(button(page, "Pause")).to_have_count(0)
    await holding_focus(page, ".page-head .actions").to_have_count(1)

    await button(page, "Next page").press("Enter")
    await expect(page.locator(".message .text")).to_have_text(["20", "21", "22"])
    await expect(button(page, "Next page")).to_be_focused()

    await button(page.locator(".message").nth(1), "Delete message").press("Enter")
    await button(dialog(page), "Delete message").press("Enter")
    await expect(page.locator(".message .text")).to_have_text(["20", "22"])
    await holding_focus(page, ".message").to_contain_text("22")


async def test_reading_a_notification_and_choosing_a_file_keep_it_too(console, tenant, gateway):
    account = await tenant.account()
    await gateway.logout(account.instance)
    page = await console("/notifications")

    await button(row(page, "disconnected"), "Mark as read").press("Enter")
    await expect(button(page, "Mark as read")).to_have_count(0)
    await holding_focus(page, ".notification").to_have_count(1)

    await page.get_by_role("link", name="Queue").click()
    await button(page, "Send a message").press("Enter")
    await field(page, "Media").check()
    await page.locator("[type=file]").focus()
    await drop(page, {"name": "terms.pdf", "mimeType": "application/pdf", "buffer": PDF})
    await holding_focus(page, ".chosen-file").to_have_count(1)
    await button(page, "Remove the file").press("Enter")
    await holding_focus(page, ".drop").to_have_count(1)
