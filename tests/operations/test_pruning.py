"""With the default retentions. Time passes by making one tenant's rows older."""

import base64
import hashlib

from tests.operations.support import job_becomes, sql
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.waiting import eventually


async def age(tenant, table, column, days, *, key="key", only=""):
    await sql(
        tenant.stack.database_url,
        f"UPDATE {table} SET {column} = {column} - interval '{days} days' WHERE {key} LIKE $1",
        f"{tenant.id}/{only}%",
    )


async def pruned_down_to(tenant, table, count, *, key="key"):
    async def left():
        statement = f"SELECT {key} FROM {table} WHERE {key} LIKE $1"
        rows = await sql(tenant.stack.database_url, statement, f"{tenant.id}/%")
        assert len(rows) == count
        return {row[0].partition("/")[2] for row in rows} or True

    return await eventually(left, interval=0.2)


async def test_a_socket_behind_the_pruned_frames_resyncs_and_seq_goes_on(tenant):
    ticket = await tenant.ticket()
    for _ in range(3):
        await tenant.schedule(ticket, after=3600)
    await age(tenant, "frame", "at", 4, key="room")
    await pruned_down_to(tenant, "frame", 1, key="room")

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
