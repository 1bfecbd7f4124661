import asyncio
import time

import pytest

from tests.replies.webhooks import deliver, inbound, not_the_contact
from tests.support.tenant import fresh_number, in_seconds

REPLIED = {"status": "cancelled", "cancel_reason": "contact_replied"}


async def follow_up(queue, number, **fields):
    fields = {"send_at": in_seconds(3600), "cancel_on_reply": True} | fields
    return await queue.tenant.enqueue("Any news?", number=number, **fields)


async def test_a_reply_cancels_that_contacts_follow_ups_and_nothing_else(queue, gateway):
    tenant, number = queue.tenant, fresh_number()
    socket, ticket = await tenant.listen(), await tenant.ticket(queue.account, number=number)
    chat = await tenant.schedule(ticket, after=3600, cancelOnReply=True)
    await follow_up(queue, number, recurrence={"every": "day"})
    await queue.campaign([number], send_at=in_seconds(3600), cancel_on_reply=True)
    fields = {"userId": "agent", "number": number, "message": "Hi", "send_at": in_seconds(3600)}
    await tenant.command("EnqueueMessage", fields | {"cancel_on_reply": True})
    kept = [
        await follow_up(queue, fresh_number()),
        await follow_up(queue, number, cancel_on_reply=False),
    ]
    await queue.stats(pending=5)

    await gateway.inbound(queue.instance, number, "Thanks, it arrived")
    await socket.wait_for("scheduled_message_cancelled", id=chat["_id"], reason="contact_replied")
    assert [it["id"] for it in await queue.jobs(status="pending")] == [it["id"] for it in kept]
    cancelled = await queue.jobs(status="cancelled")
    assert [job["cancel_reason"] for job in cancelled] == ["contact_replied"] * 3


@pytest.mark.parametrize(
    ("queued_as", "reported_as"),
    [
        ("+55 31 98877-0001", "553188770001"),
        ("+55 31 8877-0002", "5531988770002"),
        ("+52 55 1234 0003", "5215512340003"),
        ("+52 1 55 1234 0004", "525512340004"),
    ],
)
async def test_a_reply_counts_under_either_form_of_the_number(queue, queued_as, reported_as):
    job = await follow_up(queue, queued_as)
    await deliver(queue, inbound(reported_as, "Yes"))
    await queue.job(job, **REPLIED)


async def test_a_reply_under_a_bare_lid_counts_once_a_receipt_has_shown_whose_it_is(queue, gateway):
    number = fresh_number()
    first = await queue.job(await queue.tenant.enqueue(number=number), status="sent")
    await gateway.receipt(queue.instance, first["gateway_message_id"], by_lid=True)
    await queue.job_with(first, "delivered_at")
    job = await follow_up(queue, number)
    await gateway.inbound(queue.instance, number, "Yes", addressing="bare_lid")
    await queue.job(job, **REPLIED)


async def test_a_voice_note_is_a_reply_but_own_messages_and_group_chatter_are_not(queue):
    number = fresh_number()
    job = await follow_up(queue, number)
    await deliver(queue, *not_the_contact(number, "Hello"))
    assert (await queue.job(job))["status"] == "pending"
    await deliver(queue, inbound(number, "", message={"audioMessage": {"seconds": 3}}))
    await queue.job(job, **REPLIED)


async def test_a_reply_to_another_account_cancels_nothing_here(queue, stack, make_tenant):
    number = fresh_number()
    job = await follow_up(queue, number)
    for other in (
        await queue.tenant.account("second", owner="colleague"),
        await (await make_tenant(stack)).account(),
    ):
        await deliver(queue, inbound(number, "Yes") | {"instance": other.instance})
    assert (await queue.job(job))["status"] == "pending"


async def test_a_repeated_webhook_does_not_cancel_a_follow_up_made_after_the_reply(queue):
    number = fresh_number()
    reply = inbound(number, "I will think about it")
    await deliver(queue, reply)
    await asyncio.sleep(1.05 - time.time() % 1)  # WhatsApp's times are whole seconds.
    job = await follow_up(queue, number)
    await deliver(queue, reply)
    assert (await queue.job(job))["status"] == "pending"


async def test_a_reply_written_while_the_phone_was_offline_stops_an_overdue_follow_up(
    queue, gateway
):
    replied, silent = fresh_number(), fresh_number()
    await gateway.disconnect(queue.instance)
    await queue.stats(pause_reason="disconnected")
    jobs = [await follow_up(queue, number, send_at=None) for number in (replied, silent)]
    await gateway.inbound(queue.instance, replied, "Already paid")
    reconnected = time.time()
    await gateway.connect(queue.instance)
    await queue.job(jobs[0], **REPLIED)
    await queue.job(jobs[1], status="sent")
    [call] = await queue.received(1)
    assert call.number == f"{silent}@s.whatsapp.net"
    grace = float(queue.tenant.stack.environment["RECADO_REPLY_GRACE_SECONDS"])
    assert call.began_at >= reconnected + grace
    history = (await queue.get(f"/whatsapp/queue/{jobs[1]['id']}/history"))["results"]
    assert [it["type"] for it in history].count("MessageDeferred") == 0


async def test_a_reply_cancels_a_note_that_asked_for_it(queue, gateway):
    ticket = await queue.tenant.ticket(queue.account)
    note = await queue.tenant.schedule(ticket, after=3600, messageType="note", cancelOnReply=True)
    await gateway.inbound(queue.instance, ticket.number, "Here I am")
    await queue.scheduled(note, status="cancelled", cancelReason="contact_replied")


async def test_a_campaign_of_follow_ups_waits_out_the_grace_without_an_event(queue, gateway):
    await gateway.disconnect(queue.instance)
    await queue.stats(pause_reason="disconnected")
    campaign = await queue.campaign(3, cancel_on_reply=True)
    back_at = time.time()
    await gateway.connect(queue.instance)

    calls = await queue.received(3)
    assert [call.text for call in calls] == ["Offer 1", "Offer 2", "Offer 3"]
    assert calls[0].began_at >= back_at + 1
    history = await queue.get(f"/whatsapp/queue/{campaign['id']}-1/history")
    assert "MessageDeferred" not in [event["type"] for event in history["results"]]
