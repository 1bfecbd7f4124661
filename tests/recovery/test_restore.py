"""A dump is restored, and the events topic brings back what came after it."""

import asyncio
import os

import pytest

from recado.domain.policy import SendPolicy
from recado.store.database import Database, Unavailable
from recado.usecases.plumbing.core import Core
from tests.campaigns.queues import CAMPAIGNS
from tests.operations.support import recado, samples, sql, status_of
from tests.personal_data.stored import found_in_dump, rows_by_table
from tests.recovery.going_back import all_published, delete_all_events, nothing_published, recovered
from tests.support.files import encoded
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.waiting import eventually

LISTS = [
    *("/settings", "/tickets", "/scheduled-messages/mine", "/whatsapp/settings"),
    *("/whatsapp/opt-outs", "/whatsapp/queue", "/whatsapp/queue/stats", CAMPAIGNS),
]
SEND = "/whatsapp/send-message"


async def everything(queue):
    return {path: await queue.get(path) for path in LISTS}


async def test_a_restore_under_running_services_loses_nothing_and_repeats_nothing(
    stack, backup, new_queue, gateway
):
    queue, erased, held = await asyncio.gather(new_queue(), new_queue(), new_queue())
    tenant, later = queue.tenant, {"send_at": in_seconds(3600)}
    ticket, forgotten = await tenant.ticket(queue.account), await tenant.ticket(queue.account)
    await queue.pause()
    leaves, cancelled = await tenant.enqueue("leaves"), await tenant.enqueue("cancelled")
    offer = await tenant.enqueue("offer", kind="marketing")
    chat = await tenant.schedule(ticket, "first words", after=3600)
    await tenant.schedule(forgotten, "secret-before", after=3600)
    await erased.tenant.enqueue("secret-of-tenant", **later)
    stranger = fresh_number()
    data(await queue.api.put(f"/whatsapp/opt-outs/{stranger}"))
    data(await queue.upload(f"phone\n{stranger}\n{fresh_number()}\n", key="early", **later))
    await backup.make()

    data(await queue.api.delete(f"/contacts/{stranger}"))
    data(await queue.api.delete(f"/whatsapp/queue/{cancelled['id']}"))
    data(await queue.api.put(f"/whatsapp/opt-outs/{offer['number']}"))
    data(await queue.api.patch(f"/scheduled-messages/update/{chat['_id']}", json={"body": "new"}))
    await tenant.enqueue("secret-after", number=forgotten.number, **later)
    data(await queue.api.delete(f"/contacts/{forgotten.number}"))
    await tenant.enqueue("after the erasure", number=forgotten.number, **later)
    await queue.set(daily_cap=500)
    await tenant.configure(optOutKeywords=["enough"])
    keyed = {"json": {"number": fresh_number(), "message": "keyed"}}
    keyed["headers"] = {"Idempotency-Key": "job"}
    job = data(await queue.api.post(SEND, **keyed))
    rows = f"phone,name\n{fresh_number()},Ana\nnone,Bia\n"
    campaign = data(await queue.upload(rows, "Hi {{name}}", key="list"))
    command = {"userId": "agent", "number": fresh_number(), "message": "command", "id": "own"}
    command_id = await tenant.command("EnqueueMessage", command)
    note = await tenant.schedule(ticket, "note", messageType="note", after=0.3)
    await queue.resume()
    await queue.stats(sent=4)
    await queue.scheduled(note, status="sent")
    await recado(stack, "erase-tenant", erased.tenant.id, "--yes")
    await recado(stack, "hold", "--tenant", held.tenant.id)
    await all_published(stack)
    socket, events, before = await tenant.listen(), await tenant.events(), await everything(queue)

    await backup.restore()
    await recovered(queue, held)

    assert await everything(queue) == before
    assert len((await queue.get(f"/tickets/{ticket.id}/messages"))["results"]) == 1
    assert (await held.stats())["pause_reason"] == "operator"
    assert await rows_by_table(stack.database_url, erased.tenant.id) == {}
    secrets = ["secret-before", "secret-after", "secret-of-tenant", stranger]
    assert await found_in_dump(stack.database_url, secrets) == []
    await events.wait_for("QueueResumed", data={"reason": "recovering"})
    assert [event["type"] for event in events.received] == ["QueuePaused", "QueueResumed"]

    repeated = data(await queue.api.post(SEND, **keyed))
    assert (repeated["id"], repeated["message"]) == (job["id"], "keyed")
    assert data(await queue.upload(rows, "Hi {{name}}", key="list"))["id"] == campaign["id"]
    await tenant.command("EnqueueMessage", command | {"id": "other"}, id=command_id)
    assert sorted(await queue.settled()) == ["Hi Ana", "command", "keyed", leaves["message"]]

    await socket.wait_for("whatsapp_queue_resumed", reason="recovering")
    resync, *rest = socket.received
    assert resync["event"] == "resync"
    assert [frame["seq"] - resync["seq"] for frame in rest] == list(range(1, len(rest) + 1))
    returning = await tenant.listen(after=socket.ready["seq"])
    await returning.wait_for("resync")
    assert "no difference" in await recado(stack, "replay", "--check")


async def test_a_restored_database_takes_no_write_and_shows_its_plan_until_it_is_mended(
    stack, backup, new_queue
):
    queue = await new_queue()
    await queue.pause()
    await queue.tenant.enqueue("once")
    unwanted = await queue.tenant.enqueue("unwanted", send_at=in_seconds(3600))
    await backup.make()
    await queue.resume()
    await queue.stats(sent=1)
    file = {"number": fresh_number(), "media": encoded(os.urandom(99)), "media_type": "document"}
    upload = await queue.post("/whatsapp/send-media", **file, send_at=in_seconds(3600))
    await all_published(stack)
    await stack.service("dispatcher").terminate()
    await queue.tenant.command("CancelMessage", {"userId": "agent", "id": unwanted["id"]})
    await queue.job(unwanted, status="cancelled")
    assert (await status_of(stack))["lag"]["commands"] == 1

    await backup.restore()

    await queue.stats(sent=0, total=2, pause_reason="recovering")
    assert refusal(await queue.api.post("/whatsapp/queue/resume")) == (503, "unavailable")
    trial = {"name": "Again", "message": "once", "dry_run": True}
    trial["recipients"] = [{"number": fresh_number()}]
    assert refusal(await queue.api.post("/whatsapp/campaigns", json=trial)) == (503, "unavailable")
    plan, status = await asyncio.gather(recado(stack, "recover", "--dry-run"), status_of(stack))
    for line in (
        "1 MessageSent",
        "1 MessageScheduled",
        "1 file(s) are lost",
        "Nothing was changed",
    ):
        assert line in plan
    assert status["recovery"] == "comparing"
    await queue.stats(sent=0, total=2)
    await recado(stack, "hold")

    await stack.service("dispatcher").start()
    await recovered(queue)

    await queue.stats(sent=1, failed=1, cancelled=1, total=3, pause_reason="operator")
    failed = await queue.job(upload, error_code="media_unavailable")
    assert "lost when the database went back" in failed["error_message"]
    await recado(stack, "release")
    assert await queue.settled() == ["once"]


async def test_where_the_topic_does_not_reach_back_it_stays_held_until_the_operator_accepts(
    stack, backup, new_queue, gateway
):
    queue, contact = await new_queue(), fresh_number()
    tenant, colleague = queue.tenant, queue.tenant.client("colleague")
    plain, ticket = await tenant.ticket(), await tenant.ticket(queue.account)

    async def occurrences(status):
        mine = (await queue.get("/scheduled-messages/mine", limit=100))["results"]
        return [it for it in mine if it["body"] == "daily" and it["status"] == status]

    await queue.pause()
    daily = await tenant.schedule(ticket, "daily", after=0.3, recurrence={"every": "day"})
    expiring = await tenant.enqueue("sent in time", expires_at=in_seconds(4))
    await backup.make()
    await queue.resume()
    await queue.job(expiring, status="sent")
    await queue.scheduled(daily, status="sent")
    second = await tenant.account("second", owner="colleague")
    await delete_all_events(stack)
    # The topic has these events, and not those that they follow from.
    (tomorrow,) = await occurrences("pending")
    sooner = {"scheduledAt": in_seconds(0.3)}
    data(await queue.api.patch(f"/scheduled-messages/update/{tomorrow['_id']}", json=sooner))
    await queue.scheduled(tomorrow, status="sent")
    offers = {"name": "Offers", "message": "Hi", "recipients": [{"number": contact}]}
    data(await colleague.post(CAMPAIGNS, json=offers | {"send_at": in_seconds(3600)}))
    await all_published(stack)

    await backup.restore()

    async def binds_again():
        binding = {"instance": second.instance, "ownerUserId": "colleague"}
        return (await queue.api.put("/whatsapp/accounts/second", json=binding)).is_success

    await eventually(binds_again)
    waiting = await tenant.enqueue("waits", client=colleague)
    note = await tenant.schedule(plain, "note", messageType="note", after=0.3)
    await queue.resume()
    advice, status = await asyncio.gather(recado(stack, "recover", status=1), status_of(stack))
    assert "Kafka has deleted" in advice
    assert "--accept-loss" in advice
    assert status["recovery"] == "awaiting_operator"
    assert "further than Kafka reaches" in await recado(stack, "doctor", status=1)
    metrics = await samples(stack.service("dispatcher"))
    assert [it.value for it in metrics if it.name == "recado_recovering"] == [1]
    held = data(await colleague.get(f"/whatsapp/queue/{waiting['id']}"))
    assert (held["status"], held["blocked_by"]) == ("paused", "recovering")
    await queue.scheduled(note, status="pending")

    await recado(stack, "recover", "--accept-loss")

    await queue.scheduled(note, status="sent")
    assert sorted(await queue.settled()) == ["*agent*:\ndaily"] * 2 + ["sent in time"]
    await queue.job(expiring, status="sent")
    assert len(await occurrences("pending")) == 1
    await eventually(lambda: gateway.received(second.instance))
    assert data(await queue.api.delete(f"/contacts/{contact}"))


async def test_what_reached_kafka_only_in_part_is_left_out_and_stops_nothing_else(
    stack, backup, new_queue
):
    queue, other = await asyncio.gather(new_queue(), new_queue())
    later = {"send_at": in_seconds(3600)}
    await backup.make()
    async with nothing_published(stack):
        campaign = await queue.campaign(3, **later)
        await queue.campaign(["5511970000002", *(fresh_number() for _ in range(200))], **later)
        job = await queue.tenant.enqueue("never heard of", **later)
        data(await queue.api.delete(f"/whatsapp/queue/{job['id']}"))
        data(await other.api.delete("/whatsapp/accounts/main"))
        taken = {"instance": other.instance, "ownerUserId": "colleague"}
        data(await queue.api.put("/whatsapp/accounts/second", json=taken))
        # Its text is in the record twice, and each of these characters takes six bytes there.
        longest = await queue.tenant.enqueue("\x01" * 65_535 + "a", **later)
        accepted, first_rows = '"accepted":3,', "5511970000002"
        for lost in (accepted, first_rows, "never heard of", '"type":"AccountRemoved"'):
            drop = "DELETE FROM outbox WHERE position($1 IN events) > 0"
            await sql(stack.database_url, drop, lost.encode())
    await all_published(stack)

    await backup.restore()
    await recovered(queue, other)

    assert [(it["id"], it["message"]) for it in await queue.jobs()] == [
        (longest["id"], longest["message"])
    ]
    report, replayed = await asyncio.gather(
        recado(stack, "recover"), recado(stack, "replay", "--check")
    )
    assert f"{campaign['id']!r} of tenant {queue.tenant.id!r}" in report
    assert "2 had reached Kafka only in part" in report
    assert "Passed over" in report
    assert "no difference" in replayed


async def test_a_read_that_began_before_a_restore_is_to_be_repeated(stack, backup, new_queue):
    queue = await new_queue()
    await backup.make()
    async with (
        Database(stack.database_url, name="test", pool_size=1) as database,
        Core(database, SendPolicy()).view(queue.tenant.id) as view,
    ):
        await backup.restore()
        with pytest.raises(Unavailable, match="restored"):
            await view.read(lambda tx: tx.account(queue.account.id))
    await recovered(queue)
