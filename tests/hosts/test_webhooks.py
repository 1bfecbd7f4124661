"""Events are delivered to the host's endpoints, signed, and tried until they are taken."""

import json
from collections import Counter

import pytest

from recado.domain.endpoints.tries import DOWN_AFTER, FEWEST_AT_ONCE
from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.feed import Feed, whole_feed
from tests.support.receiver import ENDPOINTS
from tests.support.tenant import data, in_seconds, refusal
from tests.support.waiting import eventually

SCHEDULED = {"events": ["MessageScheduled"]}


async def attempts(queue, receiver, count, **query):
    async def check():
        found = (await queue.get(f"{receiver.path}/deliveries", **query))["results"]
        assert len(found) >= count, found
        return found

    return await eventually(check)


async def waiting_job(queue):
    return await queue.tenant.enqueue(send_at=in_seconds(3600))


async def test_a_backend_with_only_http_hears_of_the_delivery_and_the_reply(queue, endpoint):
    tenant, feed = queue.tenant, Feed(queue.tenant)
    await tenant.configure(receiveMessages=True)
    everything = await endpoint(tenant)
    await feed.poll()
    some = await endpoint(tenant, events=["MessageDelivered", "MessageReceived"])

    job = await tenant.enqueue("Reply 1 to confirm", reference="visit-7")
    sent = await queue.job(job, status="sent")
    await deliver(queue, receipt(sent, "DELIVERY_ACK"), inbound(sent["number"], "1"))

    await some.takes("MessageDelivered", id=job["id"], reference="visit-7")
    await some.takes("MessageReceived", text="1", inReplyTo=job["id"], reference="visit-7")
    await everything.takes_all(events := await feed.poll())
    assert len(some.calls) == 2
    by_id = {it["id"]: it for it in await whole_feed(tenant)}
    assert [it.event for it in everything.calls] == [
        by_id[it.headers["webhook-id"]] for it in everything.calls
    ]
    assert set(Counter(it["id"] for it in everything.taken()).values()) == {1}
    assert "SettingsChanged" not in {it["type"] for it in everything.taken()}
    shown = json.dumps([events, await queue.get(ENDPOINTS), await queue.get(some.path)])
    assert some.secret.removeprefix("whsec_") not in shown
    assert some.url not in json.dumps(events)


@pytest.mark.parametrize("status", [500, 302, 404])
async def test_an_event_is_tried_again_and_holds_up_no_other(queue, endpoint, status):
    receiver = await endpoint(queue.tenant, status, **SCHEDULED)
    first = await waiting_job(queue)
    await eventually(lambda: receiver.calls)
    receiver.answer = lambda event: status if event["subject"] == first["id"] else 200
    await receiver.takes("MessageScheduled", id=(await waiting_job(queue))["id"])
    failed = await attempts(queue, receiver, 2, succeeded=False)
    receiver.answer = 200

    event = await receiver.takes("MessageScheduled", id=first["id"])

    assert [it["attempt"] for it in failed] == list(range(len(failed), 0, -1))
    assert {(it["event_id"], it["status"]) for it in failed} == {(event["id"], status)}
    assert all(it["next_attempt_at"] > it["time"] for it in failed)
    last = (await attempts(queue, receiver, 2, succeeded=True))[0]
    assert (last["event_id"], last["status"], last["next_attempt_at"]) == (event["id"], 200, None)


async def test_one_that_hangs_holds_few_calls_and_delays_no_other_and_no_send(queue, endpoint):
    hanging = await endpoint(queue.tenant, "hang")
    healthy, feed = await endpoint(queue.tenant), Feed(queue.tenant)
    await feed.poll()

    await queue.progress(await queue.campaign(20), sent=20)
    await healthy.takes_all(events := await feed.poll())

    assert [it.status for it in hanging.calls] == [None] * FEWEST_AT_ONCE
    hanging.answer = 200
    hanging.released.set()
    await hanging.takes_all(events)


async def test_one_that_is_down_is_tried_sparingly_and_then_gets_everything(queue, endpoint):
    receiver, rows = await endpoint(queue.tenant, 503, **SCHEDULED), 20 * DOWN_AFTER
    await queue.campaign(rows, send_at=in_seconds(3600))
    await eventually(lambda: len(receiver.calls) > DOWN_AFTER + 3 * FEWEST_AT_ONCE)
    assert len(await attempts(queue, receiver, 100)) == 100
    assert len(receiver.calls) < rows / 2

    receiver.answer = 200

    await receiver.takes_all(await whole_feed(queue.tenant, type="MessageScheduled", limit=1000))


async def test_410_turns_it_off_and_it_gets_what_it_missed_once_it_is_on(queue, endpoint):
    tenant = queue.tenant
    socket, receiver = await tenant.listen(), await endpoint(tenant, 410, **SCHEDULED)
    await waiting_job(queue)

    await queue.becomes(receiver.path, enabled=False, disabled_reason="gone")
    told = {"type": "webhook_endpoint_off", "endpoint_id": receiver.id, "account_id": None}
    await socket.wait_for("notification", item=told)
    await queue.becomes("/notifications", meta={"unread": 1})
    assert (await queue.api.post(f"{receiver.path}/test")).json()["reason"] == "endpointOff"
    witness = await endpoint(tenant, **SCHEDULED)
    await witness.takes("MessageScheduled", id=(await waiting_job(queue))["id"])
    assert len(receiver.calls) == 1

    receiver.answer = 200
    assert data(await queue.api.patch(receiver.path, json={"enabled": True}))["enabled"]
    await receiver.takes_all(await whole_feed(tenant, type="MessageScheduled"))


async def test_after_a_rotation_both_secrets_verify(queue, endpoint):
    receiver, bystander = await endpoint(queue.tenant, **SCHEDULED), await endpoint(queue.tenant)
    old, new = receiver.secret, (await queue.post(f"{receiver.path}/rotate"))["secret"]

    sample = await queue.post(f"{receiver.path}/test")

    event = await receiver.takes("WebhookEndpointTested", endpointId=receiver.id)
    [call] = receiver.calls
    assert event["id"] == sample["event_id"]
    assert [call.is_signed_with(it) for it in (old, new, bystander.secret)] == [True, True, False]
    await bystander.takes("MessageScheduled", id=(await waiting_job(queue))["id"])
    assert not bystander.taken("WebhookEndpointTested")


async def test_a_change_and_a_deletion_bind_at_once(queue, endpoint):
    moved, target = await endpoint(queue.tenant, 500, **SCHEDULED), await endpoint(queue.tenant)
    assert data(await queue.api.delete(target.path))["id"] == target.id
    job, target.secret = await waiting_job(queue), moved.secret
    await attempts(queue, moved, 1)

    changed = data(await queue.api.patch(moved.path, json={"url": target.url}))

    await target.takes("MessageScheduled", id=job["id"])
    assert len(target.calls) == 1
    assert (changed["url"], changed["events"]) == (target.url, ["MessageScheduled"])
    assert data(await queue.api.patch(moved.path, json={"events": None}))["events"] is None
    assert [it["id"] for it in (await queue.get(ENDPOINTS))["results"]] == [moved.id]
    assert refusal(await queue.api.get(target.path)) == (404, "notFound")


async def test_a_retry_does_not_show_what_has_been_erased_since(queue, endpoint):
    receiver = await endpoint(queue.tenant, 500, **SCHEDULED)
    job = await queue.tenant.enqueue("Private", send_at=in_seconds(3600), reference="private")
    await attempts(queue, receiver, 1)
    data(await queue.api.delete(f"/contacts/{job['number']}"))
    await attempts(queue, receiver, len(receiver.calls) + 1)
    receiver.answer = 200
    await receiver.takes("MessageScheduled", id=job["id"], body=None, address=None, reference=None)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"url": "http://localhost/hook"}, "urlNotAllowed"),
        ({"url": "ftp://127.0.0.1/hook"}, "urlNotAllowed"),
        ({"url": "http://127.0.0.2/hook"}, "urlNotAllowed"),
        ({"events": ["message.sent"]}, "invalidRequest"),
        ({"events": []}, "invalidRequest"),
        ({"secret": "my own"}, "invalidRequest"),
    ],
)
async def test_a_wrong_endpoint_is_refused(tenant, endpoint, body, code):
    receiver = await endpoint(tenant)
    assert refusal(await tenant.api.post(ENDPOINTS, json={"url": receiver.url} | body)) == (
        400,
        code,
    )
    assert refusal(await tenant.api.patch(receiver.path, json=body)) == (400, code)


async def test_a_tenant_has_at_most_100(tenant, endpoint):
    receiver = await endpoint(tenant, **SCHEDULED)
    body = {"url": receiver.url, **SCHEDULED}
    made = [data(await tenant.api.post(ENDPOINTS, json=body)) for _ in range(99)]
    assert refusal(await tenant.api.post(ENDPOINTS, json=body)) == (429, "quotaExceeded")
    for it in made:
        data(await tenant.api.delete(f"{ENDPOINTS}/{it['id']}"))
    data(await tenant.api.post(ENDPOINTS, json=body))
