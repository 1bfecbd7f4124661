"""The feed, what contacts wrote, and usage, under erasure and retention."""

import json

from tests.operations.support import recado
from tests.personal_data.customers import Customer, serve
from tests.personal_data.stored import found_in_dump
from tests.personal_data.test_retention import SECOND, log_is_folded
from tests.replies.webhooks import deliver, inbound
from tests.support.feed import Feed, whole_feed
from tests.support.tenant import data, fresh_number, refusal


async def test_an_erasure_leaves_nulls_in_the_feed_and_the_usage_whole(stack, queue):
    customer, stranger = await serve(queue, fresh_number()), Customer()
    await deliver(queue, *(inbound(stranger.number, f"{n} {stranger.word}") for n in range(60)))
    before, usage = await whole_feed(queue.tenant), await queue.get("/usage")
    exported = await queue.get(f"/contacts/{stranger.number}/export")
    assert [it["text"] for it in exported["received"]] == [
        f"{n} {stranger.word}" for n in range(60)
    ]

    for it in (customer, stranger):
        data(await queue.api.delete(f"/contacts/{it.number}"))

    after = await whole_feed(queue.tenant)
    assert [it["id"] for it in after[: len(before)]] == [it["id"] for it in before]
    for trace in (customer.word, customer.number, stranger.word, stranger.number, "sha256"):
        assert (trace in json.dumps(before), trace in json.dumps(after)) == (True, False), trace
    assert await found_in_dump(stack.database_url, customer.traces + stranger.traces) == []
    assert await queue.get("/usage") == usage


async def test_retention_expires_only_the_cursors_that_it_has_overtaken(stack, queue):
    tenant, stranger = queue.tenant, Customer()
    behind, ahead = Feed(tenant), Feed(tenant)
    await tenant.configure(receiveMessages=True)
    await behind.poll()
    await queue.progress(await queue.campaign(2), sent=2)
    await deliver(queue, inbound(stranger.number, stranger.word))
    usage = await queue.get("/usage")
    await tenant.configure(retentionDays=2 * SECOND)
    await ahead.poll()

    await log_is_folded(tenant)

    expired = await tenant.api.get("/events", params={"after": behind.after})
    assert refusal(expired) == (410, "cursorExpired")
    assert expired.json()["reason"] == "beforeRetention"
    assert await ahead.poll() == await whole_feed(tenant) == []
    assert await found_in_dump(stack.database_url, [stranger.word]) == []
    await queue.stats(total=0)
    assert await queue.get("/usage") == usage != {"results": []}
    assert "no difference" in await recado(stack, "replay", "--check")
