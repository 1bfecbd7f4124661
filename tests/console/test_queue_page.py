import hashlib
import json
import time

from playwright.async_api import expect

from tests.console.browser import button, dialog, field, row
from tests.support.files import OGG
from tests.support.tenant import data, fresh_number
from tests.support.waiting import eventually


def total(page, name):
    return page.locator(".totals div").filter(has_text=name).locator("dd")


async def test_a_disconnection_rings_the_bell_and_the_queue_drains_after_it(
    console, tenant, gateway
):
    account = await tenant.account()
    page = await console("/queue")
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    await gateway.logout(account.instance)
    banner = page.get_by_role("alert")
    await expect(banner).to_contain_text("paused because WhatsApp is disconnected")
    await expect(field(page, "Notifications: 1 unread")).to_have_text("1")
    for text in ("One", "Two", "Three"):
        await tenant.enqueue(text)
    await expect(page.locator(".message .badge")).to_have_text(["Paused"] * 3)
    await button(banner, "Resume").click()
    await expect(page.get_by_text("WhatsApp is still not connected")).to_be_visible()

    await gateway.connect(account.instance)
    await expect(banner).to_have_count(0)
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    await expect(total(page, "Sent")).to_have_text("3")
    await expect(page.get_by_text("3 in the last 24 hours")).to_be_visible()
    assert [it.text for it in await gateway.received(account.instance)] == ["One", "Two", "Three"]

    await field(page, "Notifications: 2 unread").click()
    await button(row(page, "WhatsApp is connected again"), "Mark as read").click()
    await expect(field(page, "Notifications: 1 unread")).to_be_visible()
    await button(page, "Mark all as read").click()
    await expect(page.locator(".bell")).to_have_text("")


async def test_text_media_and_audio_reach_the_chosen_accounts_phone(console, tenant, gateway):
    await tenant.account("first")
    account = await tenant.account("second")
    page = await console("/queue")
    await field(page, "WhatsApp account").select_option("second")
    content = OGG

    for type, mime_type in (("Text", None), ("Media", "application/pdf"), ("Audio", "audio/ogg")):
        await button(page, "Send a message").click()
        await field(page, "Number").fill("(11) 98765-4321")
        await field(page, type).check()
        if mime_type:
            file = {"name": "terms.pdf", "mimeType": mime_type, "buffer": content}
            await page.locator("[type=file]").set_input_files(file)
            await expect(button(page, "Remove the file")).to_be_visible()
        else:
            await field(page, "Message").fill("Olá")
        await button(page, "Add to the queue").click()
        await expect(page.get_by_role("dialog")).to_have_count(0)

    await expect(total(page, "Sent")).to_have_text("3")
    text, media, audio = await gateway.received(account.instance)
    assert (text.text, text.jid) == ("Olá", "5511987654321@s.whatsapp.net")
    assert media.media.file_name == "terms.pdf"
    assert media.media.sha256 == audio.media.sha256 == hashlib.sha256(content).hexdigest()


async def test_deleting_and_clearing_ask_first(console, tenant, gateway):
    account = await tenant.account()
    page = await console("/queue")
    await button(page, "Pause").click()
    await expect(page.get_by_role("alert")).to_contain_text("The queue is paused")
    for text in ("One", "Two", "Three"):
        await tenant.enqueue(text)

    await button(row(page, "Two"), "Delete message").click()
    await button(dialog(page), "Delete message").click()
    await expect(page.locator(".message .text")).to_have_text(["One", "Three"])
    await expect(total(page, "Waiting")).to_have_text("2")
    await button(page, "Clear").click()
    await expect(dialog(page)).to_contain_text("2 waiting messages will be cancelled")
    assert data(await tenant.api.get("/whatsapp/queue/stats"))["cancelled"] == 1
    await button(page, "Clear the queue").click()

    await expect(total(page, "Cancelled")).to_have_text("3")
    await button(page, "Resume").click()
    await expect(page.get_by_role("alert")).to_have_count(0)
    assert await gateway.received(account.instance) == []


async def test_an_unconfirmed_message_is_sent_again_only_after_a_warning(console, tenant, gateway):
    account = await tenant.account()
    await gateway.fault("reset", account.instance, sent=False)
    await tenant.enqueue("Perhaps")
    page = await console("/queue?status=all")
    badge = row(page, "Perhaps").locator(".badge")
    await expect(badge).to_have_text("Unconfirmed")

    await button(page, "Send again").click()
    await expect(dialog(page)).to_contain_text("The contact may get it twice")
    assert data(await tenant.api.get("/whatsapp/queue/stats"))["failed"] == 1
    await button(page, "Send again anyway").click()

    await expect(badge).to_have_text("Sent")
    assert len(await gateway.received(account.instance)) == 1


async def test_frames_missed_while_the_socket_was_down_are_caught_up(console, new_page, tenant):
    ticket = await tenant.ticket()
    page = await new_page()
    ends, frames, down = [], [], False

    async def relay(socket):
        if down:
            return await socket.close(code=1013)
        server = socket.connect_to_server()
        ends.extend([server, socket])
        server.on_message(lambda frame: (frames.append(json.loads(frame)), socket.send(frame)))
        return None

    async def is_sent():
        answer = await tenant.api.get("/scheduled-messages/mine", params={"status": "sent"})
        return data(answer)["results"]

    await page.route_web_socket("**/ws", relay)
    await console(page=page)
    await expect(page.locator(".socket")).to_have_text("Live")
    down = True
    for end in ends:
        await end.close()
    await expect(page.locator(".socket")).to_have_text("Reconnecting…")
    await tenant.schedule(ticket, "While away", after=1)
    await eventually(is_sent)
    down = False

    await expect(page.get_by_text(f"Your message on ticket {ticket.id} was sent.")).to_be_visible()
    await expect(row(page, "While away").locator(".badge")).to_have_text("Sent")
    assert [(it["event"], it["seq"]) for it in frames] == [
        ("ready", 0),
        ("ready", 2),
        ("scheduled_message_created", 1),
        ("scheduled_message_sent", 2),
    ]


async def test_a_flood_of_frames_costs_one_read_a_second_and_one_page_of_rows(console, tenant):
    await tenant.account()
    await tenant.api.post("/whatsapp/queue/pause")
    recipients = [{"number": fresh_number()} for _ in range(150)]
    campaign = {"name": "Flood", "message": "Hello", "recipients": recipients}
    data(await tenant.api.post("/whatsapp/campaigns", json=campaign))
    page = await console("/queue")
    await expect(page.get_by_text("of 150")).to_be_visible()
    await expect(page.locator(".message")).to_have_count(20)
    reads = []
    page.on("request", lambda it: "/whatsapp/queue?" in it.url and reads.append(it))
    began = time.monotonic()

    await tenant.api.post("/whatsapp/queue/resume")

    await expect(total(page, "Sent")).to_have_text("150", timeout=90_000)
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert len(reads) <= time.monotonic() - began + 2
