import httpx
from playwright.async_api import expect

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.gateway.server import SimulatedGateway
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


async def test_the_simulated_gateway_shows_a_cloud_template_and_scans_a_qr(new_page):
    async with (
        SimulatedGateway(key="key", host="127.0.0.1") as simulator,
        GatewayControl(simulator.url) as control,
        httpx.AsyncClient(base_url=simulator.url, trust_env=False) as http,
    ):
        await control.cloud_business("900", access_token="t", app_secret="s", numbers=["101"])
        send = {
            "messaging_product": "whatsapp",
            "to": "+5511987654321",
            "type": "template",
            "template": {"name": "hello_world", "language": {"code": "en_US"}},
        }
        await http.post(
            "/cloud/v25.0/101/messages", json=send, headers={"Authorization": "Bearer t"}
        )
        await control.logout("shop")
        await http.get("/instance/connect/shop", headers={"apikey": "key"})
        page = await new_page()
        await page.goto(simulator.url)

        await expect(field(page, "Messages of 101")).to_contain_text("Hello from our shop.")
        await assert_accessible(page)
        await page.get_by_role("button", name="Scan the QR").click()
        await expect(page.locator(".summary")).to_have_text(
            ["Cloud API · Connected · 1 received", "Connected · 0 received"]
        )
        await expect(page.get_by_role("button", name="Scan the QR")).to_have_count(0)
        await page.close()
