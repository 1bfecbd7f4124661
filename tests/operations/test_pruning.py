"""With the default retentions. Time passes by making one tenant's rows older."""

import base64
import hashlib

from tests.campaigns.queues import Queue
from tests.operations.support import job_becomes, sql
from tests.replies.webhooks import deliver, inbound
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.waiting import eventually


async def age(tenant, table, column, days, *, only=None):
    await sql(
        tenant.stack.database_url,
        f"UPDATE {table} SET {column} = {column} - interval '{days} days' WHERE tenant = $1"
        + (f" AND id = '{only}'" if only else ""),
        tenant.id,
    )


async def pruned_down_to(tenant, table, count):
    async def left():
        rows = await sql(
            tenant.stack.database_url, f"SELECT * FROM {table} WHERE tenant = $1", tenant.id
        )
        assert len(rows) == count
        return {row.get("id") for row in rows} or True

    return await eventually(left, interval=0.2)


async def test_a_socket_behind_the_pruned_frames_resyncs_and_seq_goes_on(tenant):
    ticket = await tenant.ticket()
    for _ in range(3):
        await tenant.schedule(ticket, after=3600)
    await age(tenant, "frame", "at", 4)
    await pruned_down_to(tenant, "frame", 1)

    behind, current = await tenant.listen(after=0), await tenant.listen(after=3)
    await behind.wait_for("resync")
    await tenant.schedule(ticket, after=3600)
    assert (await current.wait_for("scheduled_message_created"))["seq"] == 4
    assert not current.named("resync")


async def test_an_idempotency_key_is_kept_for_two_days_and_then_forgotten(tenant):
    await tenant.account()
    client, number = tenant.client(), fresh_number()

    async def send(key):
        client.headers["Idempotency-Key"] = key
        return (await tenant.enqueue(number=number, client=client))["id"]

    old = await send("old")
    await age(tenant, "answer", "keep_until", 1)
    young = await send("young")
    await age(tenant, "answer", "keep_until", 1)
    await pruned_down_to(tenant, "answer", 1)
    assert await send("young") == young
    assert await send("old") != old


async def test_media_goes_only_when_no_job_can_still_need_it(tenant, gateway):
    account = await tenant.account()

    async def send(content, **fields):
        media = base64.b64encode(content).decode()
        body = {"number": fresh_number(), "media": media, "media_type": "image", **fields}
        return data(await tenant.api.post("/whatsapp/send-media", json=body))["id"]

    await send(b"waiting", send_at=in_seconds(3600))
    await send(b"shared", send_at=in_seconds(3600))
    await send(b"recurring", recurrence={"every": "month"})
    await send(b"shared")
    await job_becomes(tenant, await send(b"finished"), "sent")
    await gateway.fault("answer", account.instance, status=413, body={}, times=2)
    failed_long_ago, failed = await send(b"failed long ago"), await send(b"failed")
    await job_becomes(tenant, failed, "failed")

    await age(tenant, "message", "sort_at", -50, only=failed)
    await age(tenant, "message", "sort_at", 60)
    await age(tenant, "upload", "saved_at", 60)
    needed = [b"waiting", b"shared", b"recurring", b"failed"]
    kept = await pruned_down_to(tenant, "upload", len(needed))
    assert kept == {hashlib.sha256(content).hexdigest() for content in needed}

    for job_id in (failed, failed_long_ago):
        data(await tenant.api.post(f"/whatsapp/queue/{job_id}/retry"))
    await job_becomes(tenant, failed, "sent")
    lost = await job_becomes(tenant, failed_long_ago, "failed")
    assert "no longer kept" in lost["error_message"]


async def test_someone_who_only_wrote_in_is_forgotten_after_90_days(tenant, gateway):
    queue = Queue(tenant, await tenant.account(), gateway)
    stranger, customer, opted_out = numbers = [fresh_number() for _ in range(3)]
    await tenant.enqueue(number=customer)
    for number in numbers:
        text = "STOP" if number == opted_out else "Hello"
        await deliver(queue, inbound(number, text, remoteJidAlt=f"1{number}@lid"))
    await pruned_down_to(tenant, "contact_alias", 6)
    # The time of a reply is kept only under an address that has a message or an opt-out.
    for table, kept in (("contact_alias", 4), ("reply", 3)):
        await age(tenant, table, "seen_at", 91)
        await pruned_down_to(tenant, table, kept)

    for number in numbers:
        export = data(await tenant.api.get(f"/contacts/{number}/export"))
        assert (f"1{number}@lid" in export["addresses"]) == (number != stranger)
