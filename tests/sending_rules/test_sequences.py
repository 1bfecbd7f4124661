from datetime import timedelta

import pytest

from tests.campaigns.queues import gaps, when
from tests.support.tenant import after, data, fresh_number, in_seconds, refusal

SEND = "/whatsapp/send-message"


async def sequence(tenant, *seconds, number=None, **fields):
    """A job for an hour from now, and jobs that each follow the one before."""
    number = number or fresh_number()
    jobs = [await tenant.enqueue("0", number=number, send_at=in_seconds(3600))]
    for n, wait in enumerate(seconds, 1):
        jobs.append(
            await tenant.enqueue(str(n), number=number, after=after(jobs[-1], wait), **fields)
        )
    return jobs


async def edit(queue, job, **changes):
    return data(await queue.api.patch(f"/whatsapp/queue/{job['id']}", json=changes))


async def test_a_sequence_keeps_its_spacing_across_a_disconnection(queue):
    await queue.gateway.disconnect(queue.instance)
    await queue.stats(pause_reason="disconnected")
    first = await queue.tenant.enqueue("0")
    second = await queue.tenant.enqueue("1", after=after(first, 0.5))
    third = await queue.tenant.enqueue("2", after=after(second, 0.7))
    assert (third["blocked_by"], third["after"]) == ("previous", after(second, 0.7))
    # This expires only once all three would have been due by their times alone.
    await queue.job(await queue.tenant.enqueue(expires_at=in_seconds(1.5)), status="cancelled")

    await queue.gateway.connect(queue.instance)
    calls = await queue.received(3)
    assert [call.text for call in calls] == ["0", "1", "2"]
    assert all(gap >= least for gap, least in zip(gaps(calls), (0.5, 0.7), strict=True))


async def test_times_and_estimates_follow_the_earlier_message(queue):
    first, second, third = await sequence(queue.tenant, 600, 86_400)
    due = when(first["scheduled_at"])
    expected = [due, due + timedelta(seconds=600), due + timedelta(seconds=87_000)]
    assert when(third["scheduled_at"]) == expected[2]
    assert [when(job["scheduled_at"]) for job in await queue.jobs()] == expected

    await queue.post("/whatsapp/queue/pause", until=(due + timedelta(days=1)).isoformat())
    assert when((await queue.job(third))["scheduled_at"]) == expected[2] + timedelta(days=1)
    await queue.resume()
    await edit(queue, first, send_at=in_seconds(0))
    sent_at = when((await queue.job(first, status="sent"))["sent_at"])
    released = await queue.job(second, blocked_by=None, status="pending")
    assert when(released["scheduled_at"]) == sent_at + timedelta(seconds=600)
    await queue.job(third, blocked_by="previous")

    late = await queue.tenant.enqueue("late", after=after(first, 0))
    assert late["blocked_by"] is None
    assert (await edit(queue, third, send_at=in_seconds(0)))["after"] is None
    assert await queue.texts(3) == ["0", "late", "2"]


@pytest.mark.parametrize("fate", ["cancelled", "expired", "failed", "unconfirmed"])
async def test_all_that_follow_a_message_that_is_not_sent_are_cancelled(queue, fate):
    first, *others = await sequence(queue.tenant, 0, 0, number=(number := fresh_number()))
    if fate == "cancelled":
        data(await queue.api.delete(f"/whatsapp/queue/{first['id']}"))
    elif fate == "expired":
        await queue.pause()
        await edit(queue, first, send_at=in_seconds(0), expires_at=in_seconds(1))
    else:
        await (
            queue.gateway.not_on_whatsapp(number)
            if fate == "failed"
            else queue.gateway.fault("reset", queue.instance)
        )
        await edit(queue, first, send_at=in_seconds(0))
    for job in others:
        await queue.job(job, status="cancelled", cancel_reason="previous_not_sent")
    too_late = await queue.tenant.enqueue(after=after(first, 0))
    assert too_late["cancel_reason"] == "previous_not_sent"
    assert await queue.texts() == []


async def test_a_refusal_that_comes_in_a_receipt_stops_what_follows(queue):
    first = await queue.tenant.enqueue()
    second = await queue.tenant.enqueue(after=after(first, 3600))
    sent = await queue.job(first, status="sent")
    await queue.gateway.receipt(queue.instance, sent["gateway_message_id"], "ERROR")
    await queue.job(second, cancel_reason="previous_not_sent")


async def test_a_reply_stops_it_only_where_that_is_asked(queue):
    number = fresh_number()
    _, *stopped = await sequence(queue.tenant, 60, 60, number=number, cancel_on_reply=True)
    _, goes_on = await sequence(queue.tenant, 60, number=number)
    await queue.gateway.inbound(queue.instance, number, "Thanks")
    for job in stopped:
        await queue.job(job, cancel_reason="contact_replied")
    await queue.job(goes_on, status="pending", blocked_by="previous")


async def test_a_clear_gives_each_its_own_reason_and_counts_each_once(queue):
    jobs = await sequence(queue.tenant, 0, 0)
    chat = await queue.tenant.follow(await queue.tenant.ticket(queue.account), jobs[-1], 0)
    assert await queue.post("/whatsapp/queue/clear") == {"cleared": 3}
    assert [job["cancel_reason"] for job in await queue.jobs()] == ["agent"] * 3
    await queue.scheduled(chat, cancelReason="previous_not_sent")


async def test_chats_notes_and_commands_follow_one_another(queue):
    tenant, ticket = queue.tenant, await queue.tenant.ticket(queue.account)
    events = await tenant.events()
    await queue.pause()
    job = {"userId": "agent", "id": "first", "number": ticket.number, "message": "job"}
    await tenant.command("EnqueueMessage", job)
    chat = {"userId": "agent", "id": "second", "ticketId": ticket.id, "body": "chat"}
    await tenant.command("ScheduleMessage", chat | {"signature": False, "after": after(job, 0.2)})
    await events.wait_for(
        "MessageScheduled", data={"after": after(job, 0.2), "awaitsPrevious": True}
    )
    note = await tenant.follow(ticket, chat, 0.2, messageType="note")
    assert note["blockedBy"] == "previous"

    await queue.resume()
    posted = await queue.scheduled(note, status="sent")
    calls = await queue.received(2)
    assert [call.text for call in calls] == ["job", "chat"]
    assert when(posted["sentAt"]).timestamp() >= calls[1].ended_at + 0.2


async def test_a_wrong_after_is_refused_with_its_cause(queue):
    first, tenant = (await sequence(queue.tenant))[0], queue.tenant
    job = {"number": fresh_number(), "message": "Hi", "after": after(first, 60)}
    for changes, expected in [
        ({"after": {"id": "unknown", "seconds": 1}}, (404, "unknownPrevious")),
        ({"after": after(first, -1)}, (400, "belowLeast")),
        ({"send_at": in_seconds(60)}, (400, "conflictingValues")),
        ({"recurrence": {"every": "day"}}, (400, "conflictingValues")),
        ({"expires_at": in_seconds(3000)}, (400, "beforeSending")),
    ]:
        answer = await queue.api.post(SEND, json=job | changes)
        assert (answer.status_code, answer.json()["reason"]) == expected
    await tenant.account("other", owner="bia")
    assert refusal(await tenant.client("bia").post(SEND, json=job)) == (404, "notFound")
