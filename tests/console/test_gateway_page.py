from playwright.async_api import expect

from tests.console.browser import MARKUP, assert_accessible, field
from tests.support.waiting import eventually


async def test_the_simulated_gateway_shows_what_a_phone_sent_and_can_disconnect_it(
    new_page, tenant
):
    account = await tenant.account()
    await tenant.enqueue(MARKUP)
    page = await new_page()
    await page.goto(tenant.stack.gateway_url)
    await field(page, "Find an instance").fill(account.instance)

    await expect(page.locator(".phone")).to_have_count(1)
    await expect(field(page, f"Messages of {account.instance}")).to_contain_text(MARKUP)
    await assert_accessible(page)
    await field(page, f"{account.instance} connected").click()

    async def is_held():
        stats = await tenant.api.get("/whatsapp/queue/stats")
        return stats.json()["data"]["pause_reason"] == "disconnected"

    await eventually(is_held)
    await expect(page.locator(".summary")).to_have_text("Logged out · 1 received")
