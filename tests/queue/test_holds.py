import asyncio

import httpx
import pytest

from tests.queue.steps import arrivals, bell, campaign, change, gaps, get, post, until, waiting_jobs
from tests.scheduled.steps import schedule_now
from tests.socket.replicas import extra_replica
from tests.support.inbox import includes
from tests.support.tenant import data, refusal
from tests.support.waiting import eventually


async def test_after_a_pause_only_a_call_under_way_finishes_and_a_resume_keeps_the_pace(
    tenant, gateway
):
    account = await tenant.account(whatsapp_delay_min=0.1, whatsapp_delay_max=0.1)
    socket = await tenant.listen()
    await campaign(tenant, 8)
    await arrivals(gateway, account, 1)

    paused = await post(tenant, "queue/pause")

    assert includes(paused, {"queue_paused": True, "pause_reason": "manual", "pending": 0})
    await until(tenant, "queue/stats", processing=0)
    await asyncio.sleep(0.3)  # Three gaps, in which nothing may happen.
    assert len(await gateway.calls(account.instance)) == paused["sent"] + paused["processing"]
    assert includes(await post(tenant, "queue/resume"), {"queue_paused": False, "paused": 0})
    calls = await arrivals(gateway, account, 8)
    assert [call.text for call in calls] == list("01234567")
    assert min(gaps(calls)) >= 0.1
    for frame in ("whatsapp_queue_paused", "whatsapp_queue_resumed"):
        await socket.wait_for(frame, account_id="main", reason="manual")


async def test_raising_the_least_gap_binds_the_gap_already_drawn(tenant, gateway):
    account = await tenant.account()
    await tenant.enqueue()
    await until(tenant, "queue/stats", sent=1)

    await change(tenant, whatsapp_delay_min=1, whatsapp_delay_max=1)
    await schedule_now(tenant.api, await tenant.ticket(account))
    await tenant.enqueue()

    assert min(gaps(await arrivals(gateway, account, 3))) >= 1


async def test_each_hold_is_lifted_by_its_own_cause_and_the_first_is_shown(tenant, gateway):
    account = await tenant.account()
    await gateway.disconnect(account.instance)
    await until(tenant, "queue/stats", pause_reason="disconnected", connection="closed")
    await change(tenant, whatsapp_queue_enabled=False)
    assert (await get(tenant, "queue/stats"))["pause_reason"] == "disabled"
    assert (await post(tenant, "queue/pause"))["pause_reason"] == "manual"
    job = await tenant.enqueue()
    assert (job["status"], bool(job["error_message"])) == ("paused", True)

    assert refusal(await tenant.api.post("/whatsapp/queue/resume")) == (409, "notConnected")
    await gateway.connect(account.instance)
    await until(tenant, "queue/stats", pause_reason="manual", connection="open")
    assert (await post(tenant, "queue/resume"))["pause_reason"] == "disabled"
    assert await gateway.calls(account.instance) == []
    await change(tenant, whatsapp_queue_enabled=True)

    await until(tenant, f"queue/{job['id']}", status="sent", attempts=1, error_message=None)


@pytest.fixture
async def second_monitor(stack, tmp_path):
    no_webhook = {"RECADO_WEBHOOK_SECRET": "", "RECADO_SECRETS_KEY": "", "RECADO_WEBHOOK_URL": ""}
    async with extra_replica(stack, "connection-monitor", tmp_path, **no_webhook) as monitor:
        yield monitor


async def test_two_monitors_pause_and_resume_once_without_a_webhook(
    tenant, gateway, second_monitor
):
    account, events, socket = await tenant.account(), await tenant.events(), await tenant.listen()
    await gateway.logout(account.instance, webhook=False)
    await until(tenant, "queue/stats", pause_reason="disconnected")
    await tenant.enqueue()

    await gateway.connect(account.instance, webhook=False)

    await events.wait_for("MessageSent")
    story = ["ConnectionLost", "QueuePaused", "ConnectionRestored", "QueueResumed"]
    assert [it["type"] for it in events.received if it["type"] in story] == story
    assert {it["subject"] for it in events.received if it["type"] in story} == {"main"}
    await socket.wait_for("whatsapp_job_updated", status="sent")
    assert socket.named("whatsapp_queue_paused", reason="disconnected")
    assert socket.named("whatsapp_queue_resumed", account_id="main")
    page = data(await tenant.api.get("/notifications"))
    assert [it["data"]["item"] for it in socket.named("notification")] == page["results"][::-1]
    assert await bell(tenant) == ["whatsapp_disconnected", "whatsapp_reconnected"]
    answer = await tenant.api.post(f"{second_monitor.url}/webhooks/evolution", json={})
    assert refusal(answer) == (404, "notFound")


async def test_notifications_are_paged_newest_first_and_marked_read(tenant, gateway):
    for count, name in enumerate("abc", 1):
        await gateway.disconnect((await tenant.account(name)).instance)
        await eventually(lambda count=count: _has_rung(tenant, count))
    page = data(await tenant.api.get("/notifications?limit=2"))
    assert page["meta"] == {"total": 3, "page": 1, "limit": 2, "unread": 3}
    assert [notice["account_id"] for notice in page["results"]] == ["c", "b"]
    notice = page["results"][0]
    assert set(notice) == {
        *("message_id", "ticket_id", "error_code", "campaign_id", "endpoint_id", "cancelled_by"),
        "id",
        "type",
        "cause",
        "title",
        "message",
        "account_id",
        "read_at",
        "created_at",
    }
    path = f"/notifications/{notice['id']}/read"

    assert refusal(await tenant.client("colleague").post(path)) == (404, "notFound")
    read = data(await tenant.api.post(path))
    assert (notice["read_at"], bool(read["read_at"])) == (None, True)
    assert data(await tenant.api.post(path)) == read
    assert data(await tenant.api.get("/notifications"))["meta"]["unread"] == 2
    assert data(await tenant.api.post("/notifications/read-all")) == {"read": 2}
    assert data(await tenant.api.get("/notifications"))["meta"]["unread"] == 0


async def _has_rung(tenant, count):
    return len(await bell(tenant)) == count


async def test_without_the_pause_a_disconnection_costs_attempts(tenant, gateway):
    account = await tenant.account(whatsapp_pause_on_disconnect=False)
    await gateway.disconnect(account.instance)

    job = await tenant.enqueue()

    await until(tenant, f"queue/{job['id']}", status="failed", attempts=3, unconfirmed=False)
    assert (await get(tenant, "queue/stats"))["queue_paused"] is False
    await gateway.connect(account.instance)
    await tenant.enqueue("Back")
    assert [call.text for call in await arrivals(gateway, account, 1)] == ["Back"]


async def test_connection_closed_is_a_disconnection_whatever_the_state_says(tenant, gateway):
    account = await tenant.account()
    await gateway.set_state(account.instance, "stale_open")
    await campaign(tenant, 3)

    async def tries():
        calls = await gateway.calls(account.instance)
        return len(calls) >= 3 and calls

    assert gaps(await eventually(tries))[1] >= 0.3
    await until(tenant, "queue/stats", pause_reason="disconnected", failed=0)
    assert {job["attempts"] for job in await waiting_jobs(tenant)} == {0}
    await gateway.connect(account.instance)
    assert [call.text for call in await arrivals(gateway, account, 3)] == list("012")
    assert (await bell(tenant)).count("whatsapp_disconnected") == 1


@pytest.fixture
async def evolution(stack):
    headers = {"apikey": stack.environment["RECADO_GATEWAY_KEY"]}
    async with httpx.AsyncClient(
        base_url=stack.gateway_url, headers=headers, trust_env=False
    ) as client:
        yield client


async def test_binding_registers_the_webhook_but_never_replaces_another(stack, tenant, evolution):
    theirs = {"enabled": True, "url": f"{stack.gateway_url}/another-system", "events": []}
    taken = f"taken-{tenant.id}"
    (await evolution.post(f"/webhook/set/{taken}", json={"webhook": theirs})).raise_for_status()

    free = await tenant.account("free")
    binding = {"instance": taken, "ownerUserId": "agent"}
    data(await tenant.api.put("/whatsapp/accounts/taken", json=binding))

    async def shown():
        accounts = (await get(tenant, "accounts"))["results"]
        return {it["id"]: it["webhook"] for it in accounts} == {"free": "recado", "taken": "other"}

    await eventually(shown)
    ours = (await evolution.get(f"/webhook/find/{free.instance}")).json()
    assert ours["url"] == f"{stack.monitor_url}/webhooks/evolution"
    assert (await evolution.get(f"/webhook/find/{taken}")).json()["url"] == theirs["url"]


async def test_a_webhook_needs_the_secret_and_is_only_a_reason_to_check(stack, tenant):
    account = await tenant.account()
    event = {"event": "connection.update", "instance": account.instance, "data": {"state": "close"}}
    url, secret = (
        f"{stack.monitor_url}/webhooks/evolution",
        stack.environment["RECADO_WEBHOOK_SECRET"],
    )
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
        for headers in ({}, {"x-recado-secret": "wrong"}):
            answer = await client.post(url, json=event, headers=headers)
            assert refusal(answer) == (401, "unauthorized")
        data(await client.post(url, json=event, headers={"x-recado-secret": secret}))

    assert includes(await get(tenant, "queue/stats"), {"connection": "open", "queue_paused": False})
    assert await bell(tenant) == []
