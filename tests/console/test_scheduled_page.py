from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from tests.console.browser import button, dialog, field, row, wall_time
from tests.support.tenant import data

HOUR = 3600


async def my_messages(tenant):
    return data(await tenant.api.get("/scheduled-messages/mine"))["results"]


async def fill_in(page, text, when):
    await button(page, "Schedule a message").click()
    await field(dialog(page), "Message").fill(text)
    await field(dialog(page), "Send at").fill(when)


async def test_a_scheduled_message_turns_to_sent_without_a_reload(console, tenant, gateway):
    account = await tenant.account()
    ticket = await tenant.ticket(account)
    page = await console(ticket=ticket.id)
    await expect(page.get_by_text("Nothing scheduled yet")).to_be_visible()
    await page.evaluate("window.neverReloaded = true")

    await fill_in(page, "Your parcel left today", wall_time(HOUR))
    await button(page, "Schedule").click()
    message = row(page, "Your parcel left today")
    await expect(message).to_contain_text("Pending")
    # Brought forward from elsewhere, so only the socket can tell the page.
    [record] = await my_messages(tenant)
    await tenant.api.patch(
        f"/scheduled-messages/update/{record['_id']}", json={"scheduledAt": wall_time(2)}
    )

    await expect(message.locator(".badge")).to_have_text("Sent", timeout=20_000)
    assert await page.evaluate("window.neverReloaded")
    [call] = await gateway.received(account.instance)
    assert call.text.endswith("Your parcel left today")
    await button(message, "Details and history").click()
    await expect(dialog(page).locator("li strong")).to_have_text(
        ["Scheduled", "Edited", "Sending began", "Sent", "Posted on the ticket"]
    )


async def test_times_are_typed_and_shown_in_the_tenants_zone_or_else_the_devices(console, tenant):
    ticket = await tenant.ticket()
    day = (datetime.now(UTC) + timedelta(days=5)).date()
    page = await console(ticket=ticket.id, timezone_id="Asia/Tokyo")
    zone = page.locator(".zone")

    await expect(zone).to_contain_text("America/Sao Paulo (GMT-3), not this device's Asia/Tokyo")
    await fill_in(page, "By the tenant", f"{day}T14:30")
    await button(page, "Schedule").click()
    await expect(row(page, "By the tenant")).to_contain_text("14:30")

    await tenant.configure(timezone=None)
    await page.reload()
    await expect(zone).to_contain_text(
        "no time zone yet, so times are in this device's: Asia/Tokyo"
    )
    await fill_in(page, "By the device", f"{day}T14:30")
    await button(page, "Schedule").click()
    await expect(row(page, "By the device")).to_contain_text("14:30")

    assert {it["body"]: it["scheduledAt"][:16] for it in await my_messages(tenant)} == {
        "By the tenant": f"{day}T17:30",
        "By the device": f"{day}T05:30",
    }


async def test_a_message_is_edited_and_cancelled_with_the_keyboard(console, tenant):
    record = await tenant.schedule(await tenant.ticket(), "Draft", after=HOUR)
    page = await console()

    await button(page, "Edit message").press("Enter")
    await expect(field(dialog(page), "Message")).to_be_focused()
    await page.keyboard.press("ControlOrMeta+A")
    await page.keyboard.type("Final")
    await button(page, "Save").press("Enter")
    await expect(row(page, "Final")).to_be_visible()
    await expect(button(page, "Edit message")).to_be_focused()
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(button(page, "Go back")).to_be_focused()
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")

    await expect(row(page, "Final")).to_contain_text("You cancelled it.")
    [after] = await my_messages(tenant)
    assert (after["status"], after["scheduledAt"]) == ("cancelled", record["scheduledAt"])


async def test_a_refused_message_is_mended_and_scheduled_once(console, tenant):
    ticket = await tenant.ticket()
    page = await console()
    await fill_in(page, "Only once", wall_time(-HOUR))
    await button(dialog(page), "Tickets").click()
    await page.get_by_role("button", name=f"Ticket {ticket.id}").click()
    await button(page, "Schedule").click()
    await expect(dialog(page).get_by_role("alert")).to_contain_text("That time has already passed")

    await button(page, "In an hour").click()
    await button(page, "Schedule").click()

    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert [it["body"] for it in await my_messages(tenant)] == ["Only once"]


async def test_pending_messages_are_paged_soonest_first_and_all_latest_first(console, tenant):
    tickets = [await tenant.ticket() for _ in range(3)]
    texts = [f"Number {n}" for n in range(23)]
    for n, text in enumerate(texts):
        await tenant.schedule(tickets[n % 3], text, after=HOUR + 60 * n)
    page = await console()
    shown = page.locator(".message .text")

    await expect(shown).to_have_text(texts[::-1][:20])
    await button(page, "Next page").click()
    await expect(shown).to_have_text(texts[::-1][20:])
    await button(page, "Pending").click()
    await expect(shown).to_have_text(texts[:20])
    await field(page, "Ticket id").fill(tickets[1].id)
    await page.keyboard.press("Enter")
    await expect(shown).to_have_text(texts[1::3])
