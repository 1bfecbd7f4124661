"""Any number of notifiers share the endpoints, and none is needed for an event to arrive."""

import asyncio
from collections import Counter

import pytest

from tests.operations.support import samples, sql
from tests.support.feed import whole_feed
from tests.support.stacks import quick_stack
from tests.support.tenant import data, in_seconds
from tests.support.waiting import eventually

GIVE_UP_SECONDS = 4
SCHEDULED = {"events": ["MessageScheduled"]}


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory):
    async with quick_stack(
        tmp_path_factory.mktemp("notifiers"),
        infrastructure,
        replicas={"notifier": 2, "whatsapp-sender": 0, "connection-monitor": 0},
        environment={"RECADO_WEBHOOK_GIVE_UP_HOURS": str(GIVE_UP_SECONDS / 3600)},
    ) as it:
        yield it


async def make_events(queue, count=3):
    await queue.campaign(count, send_at=in_seconds(3600))
    return await whole_feed(queue.tenant, type="MessageScheduled")


async def test_each_event_comes_once_and_a_dead_notifiers_endpoints_move_on(stack, queue, endpoint):
    async def have_settled():
        settled = "SELECT FROM notifier WHERE began_at < now() - interval '3 s'"
        return len(await sql(stack.database_url, settled)) == 2

    await eventually(have_settled)
    receivers = [await endpoint(queue.tenant, **SCHEDULED) for _ in range(16)]
    events = await make_events(queue)
    await asyncio.gather(*(it.takes_all(events) for it in receivers))
    assert {len(it.calls) for it in receivers} == {len(events)}

    for receiver in receivers:
        receiver.answer = "hang"
    events = await make_events(queue)
    await eventually(lambda: all(len(it.calls) == len(events) for it in receivers))
    for receiver in receivers:
        receiver.answer = receiver.after_hanging = 200
    await stack.service("notifier").kill()

    moved = await eventually(lambda: [it for it in receivers if len(it.taken()) >= len(events)])
    assert len(moved) < len(receivers)  # The other replica's calls still hang.
    for receiver in receivers:
        receiver.released.set()
    await asyncio.gather(*(it.takes_all(events) for it in receivers))
    await stack.service("notifier").start()


async def test_events_are_delivered_while_none_reaches_kafka(stack, queue, endpoint):
    await stack.service("dispatcher").kill()
    receiver = await endpoint(queue.tenant, **SCHEDULED)
    await receiver.takes_all(await make_events(queue))
    await stack.service("dispatcher").start()


async def test_patience_ends_for_an_endpoint_that_only_fails_and_for_one_event(queue, endpoint):
    tenant = queue.tenant
    dead, picky = await endpoint(tenant, 500, **SCHEDULED), await endpoint(tenant, **SCHEDULED)
    picky.answer = lambda event: 400 if event["data"].get("row") == 1 else 200
    events = await make_events(queue, 2)

    async def is_given_up():
        data(await queue.api.post(f"{picky.path}/test"))
        failed = (await queue.get(f"{picky.path}/deliveries", succeeded=False))["results"]
        return failed and failed[0]["next_attempt_at"] is None

    await eventually(is_given_up, interval=0.5)
    await queue.becomes(dead.path, enabled=False, disabled_reason="failing")

    assert (await queue.get(picky.path))["enabled"]
    assert dead.calls[-1].at - dead.calls[0].at > GIVE_UP_SECONDS - 0.5
    assert min(Counter(it.event["id"] for it in dead.calls).values()) > 2
    [told] = (await queue.get("/notifications"))["results"]
    assert (told["type"], told["endpoint_id"]) == ("webhook_endpoint_off", dead.id)
    dead.answer = 200
    data(await queue.api.patch(dead.path, json={"enabled": True}))
    await dead.takes_all(events)


async def test_a_secret_of_another_key_is_not_used_and_nothing_is_lost(stack, queue, endpoint):
    receiver = await endpoint(queue.tenant, **SCHEDULED)
    spoil = "UPDATE endpoint SET state = replace(encode(state, 'escape'), 'gAAAA', 'gAAAB')::bytea"
    await sql(stack.database_url, f"{spoil} WHERE id = $1", receiver.id)
    events = await make_events(queue)

    async def attempts():
        return (await queue.get(f"{receiver.path}/deliveries"))["results"]

    assert "RECADO_SECRETS_KEY" in (await eventually(attempts))[0]["error"]
    assert receiver.calls == []
    exported = [it for replica in stack.replicas["notifier"] for it in await samples(replica)]
    assert any(it.value for it in exported if it.name == "recado_unreadable_secrets_total")
    receiver.secret = (await queue.post(f"{receiver.path}/rotate"))["secret"]
    data(await queue.api.patch(receiver.path, json={"enabled": True}))
    await receiver.takes_all(events)
