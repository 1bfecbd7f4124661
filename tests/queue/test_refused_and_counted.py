"""What would go wrong later is refused now, and what an answer counts is so."""

import asyncio
import uuid

import pytest

from tests.campaigns.fixtures import queue
from tests.support.tenant import data, fresh_number, in_seconds, refusal

__all__ = ["queue"]


def cause(answer):
    return (*refusal(answer), answer.json().get("reason"))


async def test_a_text_that_a_proxy_turns_away_uses_its_attempts_and_the_rest_go_on(queue, gateway):
    await gateway.fault("proxy", queue.instance, times=None, status=403, text="<script>")
    blocked = await queue.tenant.enqueue("<script>")
    await queue.tenant.enqueue("Hello")

    await queue.job(blocked, status="failed", attempts=3, error_code="gateway_error")

    assert await queue.texts(1) == ["Hello"]
    await queue.stats(pause_reason=None, connection="open")


@pytest.mark.parametrize("kind", ["WHATSAPP-BUSINESS", "EVOLUTION"])
async def test_an_instance_that_would_lie_is_refused_at_binding(tenant, gateway, kind):
    binding, events = {"instance": uuid.uuid4().hex, "ownerUserId": "agent"}, await tenant.events()
    await gateway.configure_instance(binding["instance"], integration=kind)

    answer = await tenant.api.put("/whatsapp/accounts/main", json=binding)
    await tenant.command("UpsertAccount", {"id": "main", **binding})

    assert cause(answer) == (400, "invalidRequest", "unsupportedInstance")
    assert kind in answer.json()["detail"]
    await events.wait_for("CommandRejected", data={"reason": "unsupportedInstance"})
    assert data(await tenant.api.get("/whatsapp/accounts"))["results"] == []


async def test_one_that_was_bound_before_it_could_be_asked_is_held_before_its_first_send(
    tenant, gateway
):
    instance, socket = uuid.uuid4().hex, await tenant.listen()
    await gateway.set_state(instance, "unknown")
    binding = {"instance": instance, "ownerUserId": "agent"}
    data(await tenant.api.put("/whatsapp/accounts/main", json=binding))
    job = await tenant.enqueue()
    await socket.wait_for("whatsapp_queue_paused", reason="gateway_unreachable")

    await gateway.configure_instance(instance, integration="EVOLUTION")
    await gateway.connect(instance)

    await socket.wait_for("notification", item={"type": "unsupported_instance"})
    waiting = data(await tenant.api.get(f"/whatsapp/queue/{job['id']}"))
    assert (waiting["status"], waiting["error_code"]) == ("paused", "unsupported_instance")
    assert await gateway.calls(instance) == []


async def test_clears_at_once_count_each_job_once(queue):
    await queue.pause()
    await queue.campaign(4500)

    answers = await asyncio.gather(*(queue.post("/whatsapp/queue/clear") for _ in range(30)))

    assert sum(answer["cleared"] for answer in answers) == 4500
    await queue.stats(cancelled=4500)


async def test_a_cancelled_campaigns_row_cannot_be_retried(queue, gateway):
    await queue.pace(600)
    await gateway.fault("proxy", queue.instance, status=413)
    campaign = await queue.campaign(2)
    await queue.progress(campaign, failed=1)
    await queue.act(campaign, "cancel")

    answer = await queue.api.post(f"/whatsapp/queue/{campaign['id']}-1/retry")

    assert cause(answer) == (404, "notPending", "campaignCancelled")


async def test_a_campaigns_retry_counts_only_what_waits_again(queue, gateway):
    stopped = fresh_number()
    await gateway.fault("proxy", queue.instance, times=2, status=413)
    campaign = await queue.campaign([stopped, fresh_number()])
    await queue.progress(campaign, failed=2)
    data(await queue.api.put(f"/whatsapp/opt-outs/{stopped}"))

    retried = await queue.act(campaign, "retry")

    assert (retried["retried"], retried["cancelled"]) == (1, 1)


async def test_a_retry_cannot_name_another_account(queue, gateway):
    await gateway.fault("proxy", queue.instance, status=413)
    campaign = await queue.campaign(1)
    await queue.progress(campaign, failed=1)

    for path in (f"queue/{campaign['id']}-1", f"campaigns/{campaign['id']}"):
        answer = await queue.api.post(f"/whatsapp/{path}/retry", json={"account_id": "other"})
        assert cause(answer) == (400, "invalidRequest", "conflictingValues")


async def test_a_retry_keeps_the_tickets_limit(queue, gateway):
    tenant = queue.tenant
    await tenant.configure(scheduledMessages={"maxPendingPerTicket": 1})
    ticket = await tenant.ticket(queue.account)
    await gateway.fault("proxy", queue.instance, status=413)
    failed = await queue.scheduled(await tenant.schedule(ticket), status="failed")
    await tenant.schedule(ticket, after=600)

    answer = await queue.api.post(f"/scheduled-messages/retry/{failed['_id']}")

    assert refusal(answer) == (400, "ticketLimitReached")


@pytest.mark.parametrize("user", ["send_window", "daily_cap", "series"])
async def test_the_zone_cannot_be_removed_while_something_follows_it(queue, user):
    settings = {"send_window": {"from": "09:00", "to": "18:00"}, "daily_cap": 5}
    if user in settings:
        await queue.set(**{user: settings[user]})
    else:
        await queue.tenant.enqueue(send_at=in_seconds(600), recurrence={"every": "day"})

    answer = await queue.api.patch("/settings", json={"timezone": None})

    assert cause(answer) == (400, "timezoneRequired", "zoneInUse")
    await queue.set(send_window=None, daily_cap=None)
    await queue.post("/whatsapp/queue/clear")
    assert (await queue.tenant.configure(timezone=None))["timezone"] is None


async def test_an_inactive_user_may_schedule_only_where_it_would_be_sent(tenant):
    data(await tenant.api.put("/users/agent", json={"username": "ana", "active": False}))
    ticket = await tenant.ticket()
    chat = {"ticketId": ticket.id, "body": "Hi", "scheduledAt": in_seconds(600)}

    answer = await tenant.api.post("/scheduled-messages/create", json=chat)

    assert cause(answer) == (403, "forbidden", "authorInactive")
    await tenant.configure(scheduledMessages={"onOwnerInactive": "send"})
    assert (await tenant.schedule(ticket, after=600))["status"] == "pending"


async def test_an_id_by_which_a_job_could_not_be_read_is_refused(queue):
    events = await queue.tenant.events()
    for id in ("stats", "activity", ".."):
        job = {"userId": "agent", "id": id, "number": fresh_number(), "message": "Hi"}
        await queue.tenant.command("EnqueueMessage", job)
        await events.wait_for("CommandRejected", data={"id": id, "reason": "reservedId"})
    await queue.stats(total=0)


async def test_a_number_as_it_is_shown_means_the_same_contact_in_any_country(queue):
    peruvian = "+51987654321"  # Without its plus, this is also a Brazilian mobile.
    job = await queue.tenant.enqueue(number=peruvian, send_at=in_seconds(600))
    ticket = await queue.tenant.ticket(queue.account, number=peruvian)
    path = f"/tickets/{ticket.id}"

    assert [it["id"] for it in await queue.jobs(number=job["number"])] == [job["id"]]
    assert (
        data(await queue.api.put(f"/whatsapp/opt-outs/{job['number']}"))["number"] == job["number"]
    )
    shown = await queue.get(path)
    assert data(await queue.api.put(path, json=shown)) == shown
