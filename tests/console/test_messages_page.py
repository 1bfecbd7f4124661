"""Searching a tenant's messages, and cancelling one as a supervisor."""

from datetime import datetime, timedelta
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

from playwright.async_api import expect

from tests.console.browser import (
    AGENT,
    button,
    dialog,
    fault,
    field,
    go_to,
    lose_answer,
    row,
    toast,
)
from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.tenant import data, fresh_number, in_seconds


def texts(page):
    return page.locator(".message .text")


def fact(page, name):
    return dialog(page).locator(".facts > div").filter(has=page.locator(f"dt:text-is('{name}')"))


def as_supervisor(tenant):
    return tenant.token("boss", ["MESSAGE_SUPERVISE"])


async def test_each_filter_narrows_the_search_and_is_kept_in_the_address(console, tenant, queue):
    later, number = {"send_at": in_seconds(3600)}, fresh_number()
    await tenant.account("other", owner="bia")
    data(await tenant.api.put("/users/bia", json={"username": "b", "firstName": "Beatriz"}))
    ticket = await tenant.ticket()
    await tenant.schedule(ticket, "Note", after=3600, messageType="note")
    await queue.job(await tenant.enqueue("Sent", number=number), status="sent")
    await tenant.enqueue("Bia's", client=tenant.client("bia"), reference="order 7&8", **later)
    campaign = await queue.campaign(1, **later)
    everything = ["Offer 1", "Bia's", "Sent", "Note"]
    today = datetime.now(ZoneInfo("America/Sao_Paulo")).date()
    before, after = today - timedelta(2), today + timedelta(2)
    page = await console(token=as_supervisor(tenant))
    await expect(page.locator("nav a")).to_have_text(["Messages", "Usage"])
    await expect(texts(page)).to_have_text(everything)

    for label, value, address, found in (
        ("Number", f"+{number}", {"number": f"+{number}"}, ["Sent"]),
        ("Reference", "order 7&8", {"reference": "order 7&8"}, ["Bia's"]),
        ("Author", "Beatriz", {"author": "bia"}, ["Bia's"]),
        ("Account", "main", {"account": "main"}, ["Offer 1", "Sent"]),
        ("Origin", "Scheduled on a ticket", {"origin": "scheduled"}, ["Note"]),
        ("Ticket id", ticket.id, {"ticket": ticket.id}, ["Note"]),
        ("Campaign id", campaign["id"], {"campaign": campaign["id"]}, ["Offer 1"]),
        ("Created from", f"{after:%d/%m/%Y}", {"from": str(after)}, []),
        ("Created until", f"{before:%d/%m/%Y}", {"to": str(before)}, []),
    ):
        control = field(page, label)
        if not await control.is_visible():
            await page.get_by_text("More filters").click()
        is_picked = label in ("Author", "Account", "Origin")
        await (control.select_option(label=value) if is_picked else control.fill(value))
        await button(page, "Search").click()
        await expect(texts(page) if found else page.locator(".empty")).to_have_text(
            found or "No messages match"
        )
        assert dict(parse_qsl(urlsplit(page.url).query)) == address
        await button(page, "Clear the filters").click()
        await expect(texts(page)).to_have_text(everything)

    await page.goto(f"{tenant.stack.api_url}/messages?account=main&from={before}&status=pending")
    await expect(texts(page)).to_have_text(["Offer 1"])
    await expect(field(page, "Account")).to_have_value("main")
    await expect(field(page, "Created from")).to_have_value(f"{before:%d/%m/%Y}")
    await field(page, "Created until").fill("31/02/2030")
    await page.keyboard.press("Enter")
    await expect(fault(page, "Created until")).to_contain_text("Write a date that exists")


async def test_pages_lead_both_ways_and_outlive_a_reload(console, queue):
    await queue.campaign(41, send_at=in_seconds(3600))
    page = await console("/messages")

    for name, first in (("Next page", 21), ("Next page", 1), ("Previous page", 21)):
        await button(page, name).click()
        await expect(texts(page).first).to_have_text(f"Offer {first}")
    await page.reload()
    await expect(texts(page)).to_have_text([f"Offer {n}" for n in range(21, 1, -1)])
    await button(page, "First page").click()
    await expect(texts(page).first).to_have_text("Offer 41")

    await button(page, "Next page").click()
    await button(page, "Pending").click()
    await expect(texts(page).first).to_have_text("Offer 41")


async def test_a_reply_and_the_hosts_labels_show_on_every_page(console, tenant, queue):
    campaign = await queue.campaign(1, reference="order-7", metadata={"id": 2**63 - 1})
    job = await queue.job({"id": f"{campaign['id']}-1"}, status="sent")
    ticket = await tenant.ticket(queue.account)
    await queue.scheduled(await tenant.schedule(ticket, "Chat"), status="sent")
    replies = [inbound(number, "1") for number in (job["number"], ticket.number)]
    await deliver(queue, receipt(job, "READ"), *replies)
    page = await console("/campaigns")
    await expect(page.locator(".counts div").last).to_have_text("Replied1")
    await go_to(page, "/scheduled")
    await expect(row(page, "Chat").locator(".badge")).to_have_text("Replied")

    for path in ("/queue", "/messages"):
        await go_to(page, path)
        await button(page, "Sent").click()
        await expect(row(page, "Offer 1").locator(".badge")).to_have_text("Replied")
        await button(row(page, "Offer 1"), "Details and history").click()
        await expect(fact(page, "Reference")).to_contain_text("order-7")
        await expect(fact(page, "Metadata")).to_contain_text('"id": 9223372036854775807')
        for name in ("Delivered", "Read", "Replied"):
            await expect(fact(page, name)).to_contain_text("day, ")
        await expect(page.locator(".timeline li").last).to_contain_text("The contact replied")
        await page.keyboard.press("Escape")


async def test_a_supervisor_cancels_and_the_author_is_told(console, tenant, queue):
    await queue.pause()
    await tenant.account("other", owner="bia")
    await tenant.enqueue("Bia's", client=tenant.client("bia"))
    dropped = await tenant.enqueue("Dropped")
    data(await tenant.api.delete(f"/whatsapp/queue/{dropped['id']}"))
    job = await tenant.enqueue("Waiting")
    await tenant.schedule(await tenant.ticket(), "Note", after=3600, messageType="note")
    author = await console("/messages", token=tenant.token(permissions=AGENT))
    await expect(texts(author)).to_have_text(["Note", "Waiting", "Dropped"])
    await expect(row(author, "Dropped")).to_contain_text("You cancelled it.")
    await expect(button(author, "Cancel message").or_(field(author, "Author"))).to_have_count(0)
    await expect(author.locator(".socket.live")).to_be_visible()

    page = await console("/messages?author=agent", token=as_supervisor(tenant))
    await expect(row(page, "Dropped")).to_contain_text("Its author cancelled it.")
    await expect(row(page, "Waiting")).to_contain_text("Waiting: the queue is paused.")
    await button(row(page, "Waiting"), "Cancel message").click()
    await expect(dialog(page)).to_contain_text(job["number"])
    await queue.job(job, status="paused")
    await page.route("**/messages/*/cancel", lose_answer, times=1)
    await button(dialog(page), "Cancel message").click()
    await expect(toast(page)).to_have_text("Message cancelled.")
    await queue.job(job, status="cancelled", cancel_reason="supervisor")

    await button(row(page, "Note"), "Cancel message").click()
    await button(dialog(page), "Cancel message").click()
    await expect(toast(author)).to_have_text("A supervisor cancelled your message")
    await author.locator(".bell").click()
    await expect(author.locator(".notification")).to_contain_text(["Cancelled by boss."] * 2)
    await expect(author.locator(".notification").first).not_to_contain_text("Account")
    await author.locator(".notification a").first.click()
    await expect(texts(author)).to_have_text(["Note"])
    await button(author, "Details and history").click()
    await expect(author.locator(".timeline li").last).to_contain_text(
        "A supervisor cancelled it. Cancelled by boss."
    )
