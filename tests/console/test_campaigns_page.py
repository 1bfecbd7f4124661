import csv
import io

from playwright.async_api import expect

from tests.console.browser import button, csv_file, dialog, drop, field, row
from tests.support.tenant import data, fresh_number

DROP = """(zone, text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "Orders.csv", { type: "text/csv" }));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


async def test_a_campaign_runs_from_a_dropped_file_to_its_results(console, tenant, gateway):
    account = await tenant.account()
    first, second, absent = fresh_number(), fresh_number(), fresh_number()
    await gateway.not_on_whatsapp(absent)
    lines = [
        f"{first};1042",
        f"{second};1043",
        f"{absent};1044",
        "5.51199E+12;1045",
        f"{first};1042",
    ]
    page = await console("/campaigns")
    await expect(page.get_by_text("No campaigns yet")).to_be_visible()

    await page.locator(".drop").evaluate(DROP, "\n".join(["Telefone;Pedido", *lines]))
    await field(page, "Message").fill("Order {{number}} is ready")
    await button(page, "Preview").click()
    await expect(dialog(page).get_by_role("alert")).to_contain_text("No column fills")
    await field(page, "Message").fill("Order {{pedido}} is ready")
    await button(page, "Preview").click()

    await expect(dialog(page).locator(".bubble").first).to_have_text("Order 1042 is ready")
    await expect(dialog(page).locator("tbody tr")).to_contain_text(
        ["55.51199E+12The spreadsheet rounded the number", f"6{first}Row 2 has the same number"]
    )
    await expect(dialog(page).locator(".totals")).to_contain_text("Expected finishTo")
    assert data(await tenant.api.get("/whatsapp/campaigns"))["results"] == []
    await button(page, "Start: 3 messages").click()
    await button(page, "Done").click()

    campaign = row(page, "Orders")
    await expect(campaign.locator(".badge")).to_have_text("Finished")
    await expect(campaign.locator(".counts div")).to_have_text(
        ["Sent2", "Failed1", "Rejected rows2"]
    )
    received = await gateway.received(account.instance)
    assert [it.text for it in received] == ["Order 1042 is ready", "Order 1043 is ready"]
    async with page.expect_download() as started:
        await button(campaign, "Download results").click()
    results = (await (await started.value).path()).read_text("utf-8-sig")
    assert [it["status"] for it in csv.DictReader(io.StringIO(results), delimiter=";")] == [
        "sent",
        "sent",
        "failed",
    ]

    await campaign.get_by_role("link").click()
    await expect(row(page, absent)).to_contain_text("The number is not on WhatsApp.")


async def test_a_double_click_on_preview_does_not_start_the_campaign(console, tenant):
    await tenant.account()
    page = await console("/campaigns")
    await drop(page, csv_file("a.csv", ["Phone", fresh_number()]))
    await field(page, "Message").fill("Hello")
    await button(page, "Preview").click()

    await button(page, "Start: 1 message").hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)

    await button(page, "Go back").click()
    await expect(field(page, "Message")).to_have_value("Hello")
    assert data(await tenant.api.get("/whatsapp/campaigns"))["results"] == []


async def test_a_campaign_is_paused_retried_and_cancelled(console, tenant, gateway):
    account = await tenant.account(whatsapp_delay_min=600, whatsapp_delay_max=600)
    await gateway.fault("reset", account.instance, sent=False)
    recipients = [{"number": fresh_number()} for _ in range(3)]
    request = {"name": "Slow", "message": "Hello", "recipients": recipients}
    data(await tenant.api.post("/whatsapp/campaigns", json=request))
    page = await console("/campaigns")
    badge = row(page, "Slow").locator(".badge")

    await button(page, "Retry failed").click()
    await expect(dialog(page)).to_contain_text("could get the message twice")
    await expect(button(page, "Send again")).to_have_count(0)
    await field(page, "Include the unconfirmed (1)").check()
    await button(page, "Send again").click()
    await expect(page.locator(".counts div")).to_have_text(["Sent0", "Waiting3"])

    await button(page, "Pause").click()
    await expect(badge).to_have_text("Paused")
    await button(page, "Resume").click()
    await expect(badge).to_have_text("Running")
    await button(page, "Cancel campaign").click()
    await button(dialog(page), "Cancel campaign").click()
    await expect(page.locator(".counts div")).to_have_text(["Sent0", "Cancelled3"])
