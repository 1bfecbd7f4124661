"""A host polls a tenant's events in the order of their commits, and misses none."""

import asyncio
from datetime import UTC, datetime
from secrets import token_hex

import pytest

from tests.operations.support import sql
from tests.support.feed import Feed, whole_feed
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.waiting import eventually


async def test_it_has_what_kafka_has_in_pages_of_any_size(queue):
    tenant, feed = queue.tenant, Feed(queue.tenant)
    await queue.becomes("/whatsapp/queue/stats", connection="open")
    kafka = await tenant.events()
    await feed.poll()
    campaign = await queue.campaign(30)
    await tenant.enqueue("Cancelled", send_at=in_seconds(600))
    await queue.progress(campaign, sent=30)
    await queue.post("/whatsapp/queue/clear")
    await kafka.wait_for("QueueChanged")

    new = await feed.poll()
    await eventually(lambda: all(it in kafka.received for it in new))

    assert all(it in feed.events for it in kafka.received)
    assert await feed.poll() == []
    for limit in (1, 7, 1000):
        assert await whole_feed(tenant, limit=limit) == feed.events
    assert len(data(await tenant.api.get("/events?limit=50"))["results"]) == 50
    types = ("MessageSent", "MessageCancelled")
    chosen = [it for it in feed.events if it["type"] in types]
    assert await whole_feed(tenant, type=",".join(types), limit=4) == chosen


async def test_a_poll_during_an_upload_skips_none_of_its_rows(stack, queue):
    """The rows draw their places in the log long before they are committed."""
    tenant, feed = queue.tenant, Feed(queue.tenant, limit=500)
    rows = "\n".join(fresh_number() for _ in range(4000))
    upload = asyncio.create_task(queue.upload(f"phone\n{rows}", send_at=in_seconds(3600)))
    while not upload.done():
        data(await tenant.api.put(f"/users/{token_hex(4)}", json={"username": "u"}))
        await feed.poll()
    await tenant.enqueue(token_hex(20_000), send_at=in_seconds(3600))
    await feed.poll()

    overtaken = """
        SELECT FROM log late JOIN log other USING (tenant) WHERE tenant = $1
        AND other.committed_with IS NULL AND other.position > late.position
        AND other.position < late.committed_with LIMIT 1
    """
    assert await sql(stack.database_url, overtaken, tenant.id)
    types = [it["type"] for it in feed.events]
    accepted = types.index("CampaignAccepted")
    assert [it["data"]["row"] for it in feed.events[accepted - 4000 : accepted]] == [
        *range(2, 4002)
    ]
    assert types.count("MessageScheduled") == 4001

    async def is_packed():
        loose = "SELECT FROM log WHERE tenant = $1 AND committed_with > 0 AND NOT is_packed"
        return not await sql(stack.database_url, loose, tenant.id)

    await eventually(is_packed)
    assert await whole_feed(tenant, limit=333) == feed.events


async def test_long_texts_make_shorter_pages(queue):
    for _ in range(20):
        await queue.tenant.enqueue(token_hex(32_000), send_at=in_seconds(600))
    page = await queue.get("/events", type="MessageScheduled")
    assert 1 < len(page["results"]) < 20
    assert page["meta"]["more"]
    events = await whole_feed(queue.tenant, type="MessageScheduled")
    assert [len(it["data"]["body"]) for it in events] == [64_000] * 20


async def test_it_can_begin_at_a_time(queue):
    await queue.tenant.enqueue("Before", send_at=in_seconds(600))
    now = datetime.now(UTC).isoformat()
    empty = await queue.get("/events", **{"from": now, "type": "MessageScheduled"})
    job = await queue.tenant.enqueue("After", send_at=in_seconds(600))
    assert empty["results"] == []
    for start in ({"from": now}, {"after": empty["meta"]["next"]}):
        page = await queue.get("/events", type="MessageScheduled", **start)
        assert [it["subject"] for it in page["results"]] == [job["id"]]


@pytest.mark.parametrize("query", ["after=nonsense", "after=é", "type=Sent", "type=", "limit=1001"])
async def test_a_wrong_query_is_refused(tenant, query):
    assert refusal(await tenant.api.get(f"/events?{query}")) == (400, "invalidRequest")


async def test_another_tenants_cursor_is_refused(stack, tenant, make_tenant):
    theirs = data(await (await make_tenant(stack)).api.get("/events"))["meta"]["next"]
    assert refusal(await tenant.api.get(f"/events?after={theirs}")) == (400, "invalidRequest")
