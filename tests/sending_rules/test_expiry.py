import json
import time

from recado.contracts.commands import EditMessage
from tests.campaigns.queues import when
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.topics import command


async def test_whatever_still_waits_at_its_expiry_is_cancelled_and_its_author_told(queue):
    tenant = queue.tenant
    socket, ticket = await tenant.listen(), await tenant.ticket(queue.account)
    await queue.pause()
    expiry = in_seconds(3)
    chat = await tenant.schedule(ticket, after=2, expiresAt=expiry)
    job = await tenant.enqueue(expires_at=expiry)
    fields = {"userId": "agent", "id": "by-kafka", "number": fresh_number(), "message": "Hello"}
    await tenant.command("EnqueueMessage", fields | {"expires_at": expiry})
    await tenant.enqueue("Still good", expires_at=in_seconds(3600))

    await socket.wait_for("scheduled_message_cancelled", id=chat["_id"], reason="expired")
    for it in (job, fields):
        await socket.wait_for("whatsapp_job_updated", id=it["id"], status="cancelled")
        await queue.job(it, cancel_reason="expired", attempts=0)
    await queue.resume()
    assert await queue.settled() == ["Still good"]


async def test_a_command_that_is_read_after_its_expiry_is_cancelled_not_sent(queue):
    fields = {"userId": "agent", "id": "late", "number": fresh_number(), "message": "Hello"}
    late = command(queue.tenant.id, "EnqueueMessage", fields | {"expires_at": in_seconds(-60)})
    await queue.tenant.publish(
        json.dumps(late).encode(), timestamp_ms=int(time.time() - 120) * 1000
    )
    await queue.stats(cancelled=1)
    await queue.job(fields, cancel_reason="expired")
    assert await queue.settled() == []


async def test_an_expiry_must_come_after_the_time_of_sending(queue):
    tenant = queue.tenant
    job = {"number": fresh_number(), "message": "Hello", "send_at": in_seconds(600)}
    chat = await tenant.schedule(await tenant.ticket(), after=60, expiresAt=in_seconds(120))
    answers = [
        await tenant.api.post("/whatsapp/send-message", json=job | {"expires_at": in_seconds(60)}),
        await tenant.api.patch(
            f"/scheduled-messages/update/{chat['_id']}", json={"scheduledAt": in_seconds(600)}
        ),
    ]
    assert set(map(refusal, answers)) == {(400, "invalidDate")}


async def test_an_edit_moves_or_removes_the_time_to_give_up(queue):
    ticket = await queue.tenant.ticket(queue.account)
    chat = await queue.tenant.schedule(ticket, after=3600, expiresAt=in_seconds(7200))

    async def edit(**changes):
        return await queue.api.patch(f"/scheduled-messages/update/{chat['_id']}", json=changes)

    later, much_later = in_seconds(10_000), in_seconds(20_000)
    assert refusal(await edit(scheduledAt=later)) == (400, "invalidDate")
    assert refusal(await edit(expiresAt=in_seconds(60))) == (400, "invalidDate")
    assert data(await edit(body="Hi"))["expiresAt"] == chat["expiresAt"]
    moved = data(await edit(scheduledAt=later, expiresAt=much_later))
    assert when(moved["expiresAt"]) == when(much_later)
    assert data(await edit(expiresAt=None))["expiresAt"] is None

    await queue.pause()
    data(await edit(scheduledAt=in_seconds(2), expiresAt=in_seconds(3)))
    await queue.scheduled(chat, cancelReason="expired")


def test_an_edit_that_is_written_out_whole_does_not_remove_the_expiry():
    edit = {"id": "m", "userId": "ana", "body": "Hi"}
    assert "expiresAt" not in EditMessage(**edit).model_dump_json()
    assert EditMessage(**edit, expiresAt=None).model_dump()["expiresAt"] is None
