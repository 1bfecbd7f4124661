"""Files, follow-ups, edits, timed pauses and rows' own times, set as a user would set them."""

import csv
import hashlib
import io
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from tests.console.browser import (
    PHONE,
    assert_accessible,
    button,
    csv_file,
    dialog,
    drop,
    fault,
    field,
    go_to,
    lose_answer,
    row,
    toast,
    wall_time,
)
from tests.support.files import PDF, PNG
from tests.support.tenant import data, fresh_number, in_seconds

HOUR = 3600
INVOICE = {"name": "invoice.pdf", "mimeType": "application/pdf", "buffer": PDF}
PHOTO = {"name": "photo.png", "mimeType": "image/png", "buffer": PNG}
NEXT_YEAR = datetime.now(UTC).year + 1


async def listed(tenant, path):
    return data(await tenant.api.get(path))["results"]


async def attach(page, file):
    await drop(dialog(page), file)
    await expect(page.locator(".chosen-file")).to_have_text(file["name"])


async def submit(page, verb):
    await button(dialog(page), verb).click()
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def downloaded(page, control):
    async with page.expect_download() as started:
        await control.click()
    return (await (await started.value).path()).read_bytes()


async def test_an_invoice_is_scheduled_with_its_file_and_followed_up(console, tenant, gateway):
    account = await tenant.account()
    ticket = await tenant.ticket(account)
    page = await console(ticket=ticket.id, **PHONE)
    await button(page, "Schedule a message").click()
    await attach(page, PHOTO)
    await button(page, "In an hour").click()
    await dialog(page).get_by_text("More options").click()
    await field(page, "Reference").fill("order-7")
    await field(page, "Metadata").fill("order 7")
    await button(page, "Schedule").click()
    await expect(fault(page, "Metadata")).to_contain_text("Write a JSON object")
    await field(page, "Metadata").fill('{"order": 9007199254740993}')
    await submit(page, "Schedule")

    await button(row(page, "photo.png"), "Follow up").click()
    await field(page, "Message").fill("Did it arrive?")
    await field(page, "Wait").fill("2")
    await field(page, "Cancel if the contact writes first").check()
    await attach(page, PHOTO)
    await assert_accessible(page)
    await submit(page, "Schedule")
    follow_up = row(page, "2 days after an earlier message")
    await expect(follow_up).to_contain_text("At the earliest")

    # The console has to see for itself that these edits were made.
    await page.route("**/scheduled-messages/update/*", lose_answer)
    await button(follow_up, "Edit message").click()
    await field(page, "Message").fill("Is it paid?")
    await button(page, "Remove the file").click()
    await submit(page, "Save")
    await expect(button(follow_up, "photo.png")).to_have_count(0)
    await button(row(page, "photo.png"), "Edit message").click()
    await button(page, "Remove the file").click()
    await attach(page, INVOICE)
    await submit(page, "Save")
    assert await downloaded(page, button(page, "invoice.pdf")) == PDF

    first, second = await listed(tenant, "/scheduled-messages/mine")
    assert (first["reference"], first["metadata"]) == ("order-7", {"order": 9007199254740993})
    assert second["after"] == {"id": first["_id"], "seconds": 48 * HOUR}
    assert (second["body"], second["cancelOnReply"]) == ("Is it paid?", True)
    soon = {"scheduledAt": in_seconds(1.5)}
    data(await tenant.api.patch(f"/scheduled-messages/update/{first['_id']}", json=soon))
    await expect(row(page, "invoice.pdf").locator(".badge")).to_have_text("Sent")
    [call] = await gateway.received(account.instance)
    assert call.media.sha256 == hashlib.sha256(PDF).hexdigest()
    await button(follow_up, "Details and history").click()
    await expect(dialog(page)).to_contain_text("Moved with the message that it follows")
    await page.keyboard.press("Escape")

    await button(page, "Posted on the ticket").click()
    assert await downloaded(page, button(dialog(page), "invoice.pdf")) == PDF
    await button(page, "Schedule an answer").click()
    [posted] = await listed(tenant, f"/tickets/{ticket.id}/messages")
    await expect(field(page, "In answer to")).to_have_value(posted["_id"])


async def test_jobs_are_edited_and_followed_up_while_the_queue_is_paused_until_a_time(
    console, tenant, gateway
):
    account = await tenant.account()
    job = await tenant.enqueue("Draft", send_at=in_seconds(HOUR), expires_at=in_seconds(2 * HOUR))
    page = await console("/queue")
    await button(page, "Pause until…").click()
    await field(page, "Resume at").fill(f"{NEXT_YEAR}-12-26T09:00")
    await submit(page, "Pause")
    await expect(page.locator(".banner")).to_contain_text(f"by itself: 26 Dec {NEXT_YEAR}")
    stats = data(await tenant.api.get("/whatsapp/queue/stats"))
    assert stats["paused_until"].startswith(f"{NEXT_YEAR}-12-26T12:00")

    await button(page, "Follow up").click()
    await field(page, "Message").fill("And then")
    await field(page, "Wait").fill("90")
    await field(page, "Unit").select_option("Minutes")
    await submit(page, "Add to the queue")
    await button(row(page, "Draft"), "Edit message").click()
    await field(page, "Message").fill("Final")
    await field(page, "Give up at").fill("")
    await page.reload()
    await button(page, "Now").click()
    await page.route(f"**/queue/{job['id']}?", lose_answer)
    await submit(page, "Save")

    await button(page, "Send a message").click()
    await field(page, "Number").fill(fresh_number())
    await field(page, "Message").fill("Code 1234")
    await dialog(page).get_by_text("More options").click()
    await field(page, "Kind").select_option("Urgent")
    await field(page, "Repeat").select_option("Every week")
    await field(page, "Every how many weeks").fill("2")
    await field(page, "Repeat until").fill(wall_time(HOUR))
    await submit(page, "Add to the queue")
    urgent, edited, follow_up = await listed(tenant, "/whatsapp/queue?status=open")
    assert (urgent["kind"], urgent["recurrence"]["interval"]) == ("urgent", 2)
    assert (edited["message"], edited["expires_at"]) == ("Final", None)
    assert follow_up["after"] == {"id": job["id"], "seconds": 5400}
    assert follow_up["number"] == job["number"]

    await button(page, "Resume").click()
    await expect(page.locator(".message .text")).to_have_text(["And then"])
    assert [it.text for it in await gateway.received(account.instance)] == ["Code 1234", "Final"]


async def test_a_list_of_appointments_becomes_reminders_once(console, tenant):
    await tenant.account()
    day = datetime.now(UTC).date() + timedelta(days=10)
    ana, bia, caio = fresh_number(), fresh_number(), fresh_number()
    lines = [f"{ana};{day}T09:00;A1", f"{bia};{day + timedelta(5)}T09:00;B2", f"{caio};{day};C3"]
    file = csv_file("Clinic.csv", ["Phone;Send at;Booking", *lines])
    page = await console("/campaigns")

    async def begin():
        await drop(page, file)
        await field(page, "Message").fill("See you tomorrow")
        await button(page, "Preview").click()
        await expect(fault(page, "Column of times")).to_contain_text("Choose that column here")
        await button(page, "Send at").click()
        await field(page, "Send this long before").fill("1")

    await begin()
    await field(page, "Column of references").fill("Booking")
    await field(page, "Metadata").fill('{"clinic": "north"}')
    await button(page, "Preview").click()
    await expect(dialog(page).locator("tbody")).to_contain_text("a date but no time of day")
    await button(page, "Start: 2 messages").click()
    await submit(page, "Done")
    first, _ = await listed(tenant, "/whatsapp/queue?status=open")
    assert (first["reference"], first["expires_at"][:16]) == ("A1", f"{day}T12:00")
    assert first["metadata"] == {"clinic": "north"}
    assert first["scheduled_at"][:16] == f"{day - timedelta(1)}T12:00"
    await expect(row(page, "Clinic")).to_contain_text("Expected finish")
    saved = await downloaded(page, button(page, "Download rejected rows"))
    [rejected] = csv.DictReader(io.StringIO(saved.decode("utf-8-sig")), delimiter=";")
    assert (rejected["reason"], rejected["Booking"]) == ("invalidDate", "C3")

    await button(page, "Pause until…").click()
    await button(page, "In a week").click()
    await submit(page, "Pause")
    await expect(row(page, "Clinic")).to_contain_text("It resumes by itself")

    await begin()
    await button(page, "Preview").click()
    await expect(dialog(page).locator(".by-reason")).to_contain_text("2 rows: An earlier campaign")
    await button(page, "Go back").click()
    await dialog(page).get_by_text("More options").click()
    await field(page, "Send again to those who have this text").check()
    await button(page, "Preview").click()
    await expect(button(page, "Start: 2 messages")).to_be_visible()


async def test_closed_dates_members_and_a_new_owner_are_saved(console, tenant):
    await tenant.account()
    page = await console("/settings")
    await field(page, "Closed dates").fill(f"25/12/{NEXT_YEAR}, 01/05/{NEXT_YEAR}")
    await button(page.get_by_role("region", name="Organisation"), "Save").click()
    await expect(toast(page)).to_have_text("Saved for the organisation.")
    closed = data(await tenant.api.get("/settings"))["closedDates"]
    assert closed == [f"{NEXT_YEAR}-05-01", f"{NEXT_YEAR}-12-25"]

    await go_to(page, "/accounts")
    await button(page, "Members").click()
    await field(page, "Members").fill("bia\ncaio")
    await submit(page, "Save")
    await button(page, "Transfer").click()
    await field(page, "New owner").fill("davi")
    await submit(page, "Transfer")

    [account] = await listed(tenant, "/whatsapp/accounts?all=true")
    assert (account["ownerUserId"], account["memberUserIds"]) == ("davi", ["bia", "caio"])
