from datetime import date, timedelta

from playwright.async_api import expect

from tests.console.browser import AGENT, button, fault, field
from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.tenant import fresh_number


def table_rows(page, name):
    return page.get_by_role("table", name=name).locator("tbody tr")


async def test_totals_chart_and_table_agree_and_quiet_days_are_zero(console, queue, gateway):
    tenant, unknown = queue.tenant, fresh_number()
    await tenant.account("other", owner="bia")
    await gateway.not_on_whatsapp(unknown)
    jobs = [await tenant.enqueue() for _ in range(2)]
    jobs += [await tenant.enqueue(client=tenant.client("bia"))]
    read, *_ = [await queue.job(job, status="sent") for job in jobs]
    await queue.job(await tenant.enqueue(number=unknown), status="failed")
    await deliver(queue, receipt(read, "READ"), inbound(read["number"], "Thanks"))
    day = date.fromisoformat((await queue.get("/usage"))["results"][0]["day"])
    page = await console("/usage")
    totals, days = page.locator(".totals dd"), table_rows(page, "By day")
    await expect(totals).to_have_text(["3", "1", "1", "1", "1"])
    await expect(days).to_have_count(30)
    await expect(table_rows(page, "By account")).to_have_text(["main21111", "other10000"])

    await field(page, "First day").fill(f"{day - timedelta(1):%d/%m/%Y}")
    await field(page, "Last day").fill(f"{day + timedelta(1):%d/%m/%Y}")
    await field(page, "Account").select_option("main")
    await button(page, "Show").click()
    await expect(totals).to_have_text(["2", "1", "1", "1", "1"])
    await page.reload()
    await expect(days.locator("td")).to_have_text([*"00000", *"21111", *"00000"])
    await expect(days.nth(1).locator("time")).to_have_attribute("datetime", str(day))
    heights = await page.locator(".chart :is(.bar, .failed)").evaluate_all(
        "bars => bars.map(bar => Math.round(parseFloat(bar.getAttribute('height'))))"
    )
    assert heights == [0, 0, 67, 33, 0, 0]

    for first, why in ((day + timedelta(2), "before the first"), (day - timedelta(400), "366")):
        await field(page, "First day").fill(f"{first:%d/%m/%Y}")
        await button(page, "Show").click()
        await expect(fault(page, "Last day")).to_contain_text(why)
    await button(page, "Last 7 days").click()
    await expect(days).to_have_count(7)
    await expect(field(page, "Account")).to_have_value("main")


async def test_an_agent_who_follows_a_supervisors_link_is_told_why_not(console, tenant):
    page = await console("/usage", token=tenant.token(permissions=AGENT))
    await expect(page.get_by_text("This page is for supervisors")).to_be_visible()
    await expect(page.locator("nav a")).to_have_text(["Scheduled", "Messages", "Settings"])

    await page.goto(f"{tenant.stack.api_url}/webhooks")
    await expect(page.get_by_text("This page is for supervisors")).to_be_visible()
