"""What a host that hears events over HTTP sees of a restore."""

from tests.operations.support import recado
from tests.recovery.going_back import all_published, recovered
from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.feed import Feed, whole_feed
from tests.support.receiver import receiving
from tests.support.tenant import refusal


async def test_endpoints_replies_and_usage_come_back_and_cursors_expire(stack, backup, new_queue):
    queue = await new_queue()
    tenant, feed = queue.tenant, Feed(queue.tenant)
    await tenant.configure(receiveMessages=True)
    async with receiving() as older, receiving() as newer:
        await older.register(tenant)
        await backup.make()
        newer.answer = 503
        await newer.register(tenant)
        await feed.poll()
        job = await queue.job(await tenant.enqueue(reference="r"), status="sent")
        await deliver(queue, reply := inbound(job["number"], "1"))
        await queue.progress(await queue.campaign(3), sent=3)
        await older.takes_all(events := await feed.poll())
        reads = [await queue.get(path) for path in ("/usage", "/messages", "/webhook-endpoints")]
        await all_published(stack)

        await backup.restore()
        await recovered(queue)

        expired = await tenant.api.get("/events", params={"after": feed.after})
        assert refusal(expired) == (410, "cursorExpired")
        assert [
            await queue.get(it) for it in ("/usage", "/messages", "/webhook-endpoints")
        ] == reads
        newer.answer = 200
        await deliver(queue, reply)
        later = await tenant.enqueue()
        await newer.takes_all(events)
        for receiver in (older, newer):
            await receiver.takes("MessageSent", id=later["id"])
            await tenant.api.delete(receiver.path)
    again = await whole_feed(tenant)
    assert again[: len(feed.events)] == feed.events
    assert [it["type"] for it in again].count("MessageReceived") == 1
    assert "no difference" in await recado(stack, "replay", "--check")


async def test_a_reply_whose_event_came_back_still_stops_a_retry(stack, backup, new_queue):
    queue = await new_queue()
    first = await queue.job(await queue.tenant.enqueue(), status="sent")
    follow_up = await queue.tenant.enqueue(number=first["number"], cancel_on_reply=True)
    await deliver(queue, receipt(await queue.job(follow_up, status="sent"), "ERROR"))
    await backup.make()
    await deliver(queue, reply := inbound(first["number"], "Yes"))
    await all_published(stack)
    await backup.restore()
    await recovered(queue)

    await deliver(queue, reply)

    retried = await queue.post(f"/whatsapp/queue/{follow_up['id']}/retry")
    assert retried["cancel_reason"] == "contact_replied"
