"""Two dispatchers and two senders, with no periodic check or sweep to hide a missed wake-up."""

import asyncio
import json
import time
from collections import defaultdict
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from recado.devstack.gateway.control import GatewayControl
from tests.operations.support import job_becomes, status_of
from tests.queue.steps import (
    arrivals,
    bell,
    campaign,
    change,
    gaps,
    get,
    post,
    until,
    waiting_jobs,
)
from tests.scheduled.steps import seconds_of
from tests.support.stacks import quick_stack
from tests.support.tenant import data, fresh_number, refusal
from tests.support.waiting import eventually

QUIET_SECONDS = 2
ORIGIN = "https://desk.example"


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory):
    async with quick_stack(
        tmp_path_factory.mktemp("replicated"),
        infrastructure,
        replicas={"dispatcher": 2, "whatsapp-sender": 2, "notifier": 0},
        environment={
            "RECADO_CONNECTION_CHECK_SECONDS": "100000",
            "RECADO_SWEEP_SECONDS": "600",
            "RECADO_SEND_TIMEOUT_SECONDS": "600",
            "RECADO_STALE_CLAIM_SECONDS": "900",
            "RECADO_RETRY_BASE_SECONDS": "2",
            "RECADO_NOTIFICATION_QUIET_SECONDS": str(QUIET_SECONDS),
            "RECADO_CORS_ORIGINS": ORIGIN,
        },
    ) as it:
        yield it
        assert [process.name for process in it.processes if process.died] == []


@pytest.fixture
async def gateway(stack):
    async with GatewayControl(stack.gateway_url) as control:
        yield control
        await control.configure(down=None, refuse_key=False)


async def test_50_accounts_keep_order_and_pace_while_another_hangs(tenant, gateway):
    pace = {"whatsapp_delay_min": 0.3, "whatsapp_delay_max": 0.6}
    stuck, *accounts = await asyncio.gather(*(tenant.account(str(n), **pace) for n in range(51)))
    await gateway.fault("hang", stuck.instance)
    await campaign(tenant, 20, account_id=stuck.id)
    await eventually(lambda: gateway.calls(stuck.instance))

    await asyncio.gather(*(campaign(tenant, 20, account_id=it.id) for it in accounts))

    for account in accounts:
        await arrivals(gateway, account, 20, timeout=90, interval=0.3)
    by_instance = defaultdict(list)
    for call in await gateway.calls():
        by_instance[call.instance].append(call)
    for calls in (by_instance[account.instance] for account in accounts):
        assert [int(call.text) for call in calls] == list(range(20))
        assert min(gaps(calls)) >= 0.3
        assert max(gaps(calls)) - min(gaps(calls)) > 0.1
    assert [call.ended_at for call in by_instance[stuck.instance]] == [None]
    stats = await get(tenant, "queue/stats", account_id=stuck.id)
    assert (stats["processing"], stats["pending"]) == (1, 19)


async def test_a_disconnection_in_mid_campaign_costs_nothing_and_the_webhook_resumes_it(
    tenant, gateway
):
    account = await tenant.account(whatsapp_delay_min=0.2, whatsapp_delay_max=0.3)
    await campaign(tenant, 8)
    await arrivals(gateway, account, 1)

    await gateway.disconnect(account.instance, webhook=False)

    await until(tenant, "queue/stats", pause_reason="disconnected", pending=0, processing=0)
    await tenant.enqueue("8", kind="marketing")
    jobs = await waiting_jobs(tenant)
    assert len(jobs) + len(await gateway.received(account.instance)) == 9
    assert {(it["status"], it["attempts"], bool(it["error_message"])) for it in jobs} == {
        ("paused", 0, True)
    }
    assert await bell(tenant) == ["whatsapp_disconnected"]

    await gateway.connect(account.instance)

    calls = await arrivals(gateway, account, 9)
    assert [call.text for call in calls] == list("012345678")
    assert min(gaps(calls)) >= 0.2
    assert await bell(tenant) == ["whatsapp_disconnected", "whatsapp_reconnected"]


async def test_a_resume_by_hand_checks_the_connection_itself(tenant, gateway):
    account = await tenant.account(whatsapp_delay_min=600, whatsapp_delay_max=600)
    await gateway.disconnect(account.instance)
    await tenant.enqueue()
    await tenant.enqueue()
    await until(tenant, "queue/stats", pause_reason="disconnected", paused=2)
    await gateway.connect(account.instance, webhook=False)

    assert (await post(tenant, "queue/resume"))["pause_reason"] is None

    await until(tenant, "queue/stats", sent=1)
    [job] = await waiting_jobs(tenant)
    assert (job["status"], job["error_message"]) == ("pending", None)


async def test_a_flapping_phone_rings_once_a_quiet_time_and_the_newest_is_always_true(
    tenant, gateway
):
    account, events = await tenant.account(), await tenant.events()
    for state in ("close", "open", "close", "open", "close"):
        await gateway.set_state(account.instance, state)
        await until(tenant, "queue/stats", queue_paused=state == "close")
        newest = (await bell(tenant))[-1]
        assert newest == ("whatsapp_reconnected" if state == "open" else "whatsapp_disconnected")

    # A disconnection that lasts rings again when the quiet time is over.
    await eventually(lambda: len(events.named("NotificationIssued")) >= 3)
    issued = events.named("NotificationIssued")
    for kind in ("whatsapp_disconnected", "whatsapp_reconnected"):
        times = [seconds_of(it["time"]) for it in issued if it["data"]["type"] == kind]
        assert all(later - earlier >= QUIET_SECONDS for earlier, later in pairwise(times))
    assert (await bell(tenant))[-1] == "whatsapp_disconnected"


@pytest.mark.parametrize(
    ("outage", "cause"),
    [
        ({"down": "reset"}, "gateway_unreachable"),
        ({"down": "not_found"}, "not_a_gateway"),
        ({"refuse_key": True}, "key_refused"),
    ],
)
async def test_an_outage_holds_the_queue_names_its_cause_and_uses_no_attempt(
    tenant, gateway, outage, cause
):
    account = await tenant.account(whatsapp_pause_on_disconnect=False)
    await gateway.configure(**outage)
    await campaign(tenant, 5)

    await until(
        tenant, "queue/stats", pause_reason="gateway_unreachable", connection_cause=cause, paused=5
    )
    assert {(it["attempts"], it["error_code"]) for it in await waiting_jobs(tenant)} == {(0, cause)}
    [notice] = data(await tenant.api.get("/notifications"))["results"]
    assert (notice["type"], notice["cause"]) == ("gateway_unreachable", cause)
    resumed = await tenant.api.post("/whatsapp/queue/resume")
    assert (*refusal(resumed), resumed.json()["reason"]) == (409, "notConnected", cause)
    await gateway.configure(down=None, refuse_key=False)

    assert [call.text for call in await arrivals(gateway, account, 5)] == list("01234")


async def test_a_backoff_holds_up_its_own_recipient_and_no_other(tenant, gateway):
    account, number = await tenant.account(whatsapp_queue_enabled=False), fresh_number()
    await gateway.fault("server_error", account.instance)
    for text, to in [("first", number), ("second", number), ("other", fresh_number())]:
        await tenant.enqueue(text, number=to)

    await change(tenant, whatsapp_queue_enabled=True)

    calls = await arrivals(gateway, account, 3)
    assert [call.text for call in calls] == ["other", "first", "second"]


async def test_messages_that_wait_out_one_backoff_leave_in_order_of_due_time(tenant, gateway):
    account, number = await tenant.account(whatsapp_queue_enabled=False), fresh_number()
    await gateway.fault("server_error", account.instance)
    await tenant.enqueue("0", number=number)
    start = time.time() + 1
    for n in (3, 12, 1, 9, 5, 11, 2, 7, 10, 4, 8, 6):
        due = datetime.fromtimestamp(start + n / 1000, UTC).isoformat()
        await tenant.enqueue(str(n), number=number, send_at=due)
    await eventually(lambda: time.time() > start + 0.1)
    due_order = [job["message"] for job in await waiting_jobs(tenant)]

    await change(tenant, whatsapp_queue_enabled=True)

    assert [call.text for call in await arrivals(gateway, account, 13)] == due_order


async def test_a_mistyped_instance_is_named_as_such_and_uses_no_attempt(tenant, gateway):
    account = await tenant.account(whatsapp_pause_on_disconnect=False)
    await gateway.set_state(account.instance, "unknown")

    job = await tenant.enqueue()

    found = await until(tenant, f"queue/{job['id']}", error_code="instance_not_found", attempts=0)
    assert (found["status"], "no instance" in found["error_message"]) == ("paused", True)


async def test_a_state_of_open_with_failing_sends_is_not_told_as_a_reconnection(tenant, gateway):
    account, events = await tenant.account(), await tenant.events()
    await gateway.set_state(account.instance, "stale_open")
    job = await tenant.enqueue()
    await until(tenant, "queue/stats", pause_reason="disconnected")

    await post(tenant, "queue/resume")

    await eventually(lambda: len(events.named("SendAborted")) >= 2)
    assert await bell(tenant) == ["whatsapp_disconnected"]
    await gateway.fault("slow", account.instance, seconds=1)
    await gateway.connect(account.instance, webhook=False)
    await post(tenant, "queue/resume")
    await until(tenant, f"queue/{job['id']}", status="sent")
    sent = await events.wait_for("MessageSent")
    told = await events.wait_for("NotificationIssued", data={"type": "whatsapp_reconnected"})
    assert sent["time"] <= told["time"], "It is not told while the send that proves it is under way"


@pytest.mark.parametrize("fault", ["cut", "proxy_gives_up"])
async def test_the_account_waits_for_a_call_that_the_gateway_is_still_working_on(
    tenant, gateway, fault
):
    account = await tenant.account(whatsapp_delay_min=0.3, whatsapp_delay_max=0.3)
    await gateway.fault(fault, account.instance, seconds=3)
    first, second = await tenant.enqueue("first"), await tenant.enqueue("second")

    await until(tenant, f"queue/{second['id']}", blocked_by="unknown_outcome")

    calls = await arrivals(gateway, account, 2)
    assert ([call.text for call in calls], gaps(calls)[0] >= 0.3) == (["first", "second"], True)
    await until(tenant, f"queue/{first['id']}", status="sent", error_code=None)


async def test_a_killed_senders_accounts_go_on_with_proof_and_otherwise_say_why_they_wait(
    stack, make_tenant, gateway
):
    async def in_a_call(*, sent, **at_the_gateway):
        tenant = await make_tenant(stack)
        account = await tenant.account(whatsapp_delay_min=0.3, whatsapp_delay_max=0.3)
        await gateway.configure_instance(account.instance, **at_the_gateway)

        async def has_webhook():
            return (await get(tenant, "accounts"))["results"][0]["webhook"] == "recado"

        await eventually(has_webhook)
        await gateway.fault("hang", account.instance, sent=sent)
        jobs = [(await tenant.enqueue(text))["id"] for text in ("first", "second")]
        await eventually(lambda: gateway.calls(account.instance))
        return tenant, account, *jobs

    stored, reported, held, lost = await asyncio.gather(
        in_a_call(sent=True, loses_webhooks=True),
        in_a_call(sent=True, history=False),
        in_a_call(sent=True, loses_webhooks=True),
        in_a_call(sent=False),
    )
    await post(held[0], "queue/pause")
    senders = stack.replicas["whatsapp-sender"]
    await asyncio.gather(*(it.kill() for it in senders))
    await asyncio.gather(*(it.start() for it in senders))

    tenant, _, unproven, behind = lost
    await until(tenant, f"queue/{behind}", blocked_by="unknown_outcome")
    status = await status_of(stack)
    named = {"tenant": tenant.id, "account": "main"}
    assert named in status["unanswered"]["examples"]
    assert named not in status["overdue"]["examples"]
    [waiting] = await waiting_jobs(tenant)
    assert seconds_of(waiting["scheduled_at"]) > time.time() + 500

    for owner, account, first, second in (stored, reported):
        await job_becomes(owner, second, "sent")
        calls = await gateway.calls(account.instance)
        assert [call.text for call in calls] == ["first", "second"]
        assert (await get(owner, f"queue/{first}"))["gateway_message_id"] == calls[0].gateway_id
    await job_becomes(held[0], held[2], "sent")
    assert (await get(tenant, f"queue/{unproven}"))["status"] == "processing"


async def test_a_listed_origin_may_call_and_read_errors_too(tenant):
    asks = {"Access-Control-Request-Method": "POST"}
    asks["Access-Control-Request-Headers"] = "authorization, content-type, idempotency-key"
    answers = [
        await tenant.api.options("/whatsapp/send-message", headers={"Origin": ORIGIN} | asks),
        await tenant.api.get("/settings", headers={"Origin": ORIGIN, "Authorization": ""}),
        await tenant.api.get("/nowhere", headers={"Origin": ORIGIN}),
        await tenant.api.get("/settings", headers={"Origin": "https://other.example"}),
    ]
    allowed = [(it.status_code, it.headers.get("access-control-allow-origin")) for it in answers]
    assert allowed == [(200, ORIGIN), (401, ORIGIN), (404, ORIGIN), (200, None)]


async def test_logs_have_the_lines_that_operators_search_for_and_nothing_private(
    stack, tenant, gateway
):
    account, text = await tenant.account(whatsapp_queue_enabled=False), "for your eyes only"
    number, absent = fresh_number(), fresh_number()
    await gateway.not_on_whatsapp(absent)
    await gateway.disconnect(account.instance)
    await change(tenant, whatsapp_queue_enabled=True)
    for to in (number, absent):
        await tenant.enqueue(text, number=to)
    await until(tenant, "queue/stats", pause_reason="disconnected")
    await gateway.connect(account.instance)
    await until(tenant, "queue/stats", sent=1, failed=1)
    await get(tenant, "queue", number=number)
    await gateway.inbound(account.instance, number, text)
    await tenant.publish(f"{text} {number}".encode())

    def logs():
        return "".join(it.log_path.read_text() for group in stack.replicas.values() for it in group)

    await eventually(lambda: "command_dead_lettered" in logs())
    entries = [json.loads(line) for line in logs().splitlines()]
    assert {entry["event"] for entry in entries if entry.get("tenant") == tenant.id} >= {
        "Queue disabled for user",
        "WhatsApp disconnected, pausing queue",
        "WhatsApp message sent successfully",
        "Next WhatsApp job delay set",
        "User queue resumed automatically after reconnection",
    }
    secrets = (stack.jwt_secret, stack.environment["RECADO_WEBHOOK_SECRET"], stack.database_url)
    assert [it for it in (text, number[2:], absent[2:], *secrets) if it in logs()] == []
