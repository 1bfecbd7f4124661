"""The commands and signals that act on a whole installation, so on a stack of their own."""

import asyncio
import json
import re

import asyncpg
import httpx
import pytest
from msgspec.structs import replace

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.service import SERVICES
from recado.store.tables import MESSAGES
from tests.scheduled.steps import schedule_now
from tests.support.stacks import quick_stack
from tests.support.tenant import data
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory):
    slow = {"RECADO_SEND_TIMEOUT_SECONDS": "30", "RECADO_STALE_CLAIM_SECONDS": "60"}
    directory = tmp_path_factory.mktemp("cli")
    async with quick_stack(directory, infrastructure, environment=slow) as it:
        yield it


@pytest.fixture
async def gateway(stack):
    async with GatewayControl(stack.gateway_url) as control:
        yield control


async def recado(stack, *arguments):
    run = await stack.cli(*arguments)
    assert run.returncode == 0, run.stderr
    return run.stdout


async def stats(tenant):
    return data(await tenant.api.get("/whatsapp/queue/stats"))


async def has_sent(tenant, count):
    return (await stats(tenant))["sent"] == count


async def pause_reasons(tenant):
    accounts = data(await tenant.api.get("/whatsapp/accounts"))["results"]
    return {account["id"]: account["pauseReason"] for account in accounts}


async def test_each_service_answers_its_probes(stack):
    async with httpx.AsyncClient(trust_env=False) as client:
        for name in SERVICES:
            for path in ("healthz", "readyz", "metrics"):
                answer = await client.get(f"{stack.service(name).url}/{path}")
                assert answer.status_code == 200, (name, path)
            assert "# TYPE recado_" in answer.text, name


async def test_schedule_list_shows_the_intervals_in_use_and_the_next_runs(stack):
    listed = await recado(stack, "schedule-list")
    for task, seconds in [("sweep", 1), ("connection-check", 1), ("prune", 3600)]:
        assert re.search(rf"^{task} +\S+ +{seconds} s +\d{{4}}-\d\d-\d\d ", listed, re.M), listed


async def test_a_hold_stops_all_sending_until_its_own_release(stack, tenant, make_tenant, gateway):
    one, _ = await tenant.account("one"), await tenant.account("two")
    ticket, socket = await tenant.ticket(), await tenant.listen()
    await recado(stack, "hold", f"--tenant={tenant.id}", "--account=two")
    assert await pause_reasons(tenant) == {"one": None, "two": "operator"}

    await recado(stack, "hold")

    newcomer = await make_tenant(stack)
    await newcomer.account()
    assert (await newcomer.enqueue())["status"] == "paused"
    await schedule_now(tenant.api, ticket)
    await schedule_now(tenant.api, await tenant.ticket(one))
    await socket.wait_for("scheduled_message_updated", item={"blockedBy": "operator"})
    data(await newcomer.api.post("/whatsapp/queue/pause"))
    assert (await stats(newcomer))["pause_reason"] == "operator"
    assert data(await newcomer.api.post("/whatsapp/queue/resume"))["pause_reason"] == "operator"
    assert await gateway.calls(one.instance) == socket.named("scheduled_message_sent") == []

    assert "Still held: account 'two'" in await recado(stack, "release")

    assert await pause_reasons(tenant) == {"one": None, "two": "operator"}
    await eventually(lambda: has_sent(newcomer, 1))
    await eventually(lambda: len(socket.named("scheduled_message_sent")) == 2)


async def test_a_tenants_hold_spares_other_tenants(stack, tenant, make_tenant):
    other = await make_tenant(stack)
    await asyncio.gather(tenant.account(), other.account())

    await recado(stack, "hold", f"--tenant={tenant.id}")

    await asyncio.gather(tenant.enqueue(), other.enqueue())
    await eventually(lambda: has_sent(other, 1))
    assert (await stats(tenant))["paused"] == 1
    await recado(stack, "release", f"--tenant={tenant.id}")
    await eventually(lambda: has_sent(tenant, 1))


async def test_a_hold_on_a_mistyped_tenant_fails_rather_than_reassure(stack):
    run = await stack.cli("hold", "--tenant=mistyped")
    assert (run.returncode, run.stdout, "nothing was held" in run.stderr) == (1, "", True)


async def test_replay_finds_and_mends_planted_differences_while_sending_goes_on(
    stack, tenant, gateway
):
    account = await tenant.account(whatsapp_delay_min=0.1, whatsapp_delay_max=0.1)
    ticket, events = await tenant.ticket(), await tenant.events()
    records = [await tenant.schedule(ticket, body, after=3600) for body in ("Altered", "Deleted")]
    for n in range(30):
        await tenant.enqueue(str(n))
    database = await asyncpg.connect(stack.database_url)
    altered, deleted = (record["_id"] for record in records)
    row = await database.fetchval("SELECT state FROM message WHERE id = $1", altered)
    planted = MESSAGES.codec.encode(replace(MESSAGES.decode(row), attempts=7))
    await database.execute("UPDATE message SET state = $2 WHERE id = $1", altered, planted)
    await database.execute("DELETE FROM message WHERE id = $1", deleted)
    await database.close()
    path = f"/scheduled-messages/by-ticket/{ticket.id}"

    check = await stack.cli("replay", "--check")

    assert (check.returncode, "2 row(s) differ" in check.stderr) == (1, True), check
    assert [it["attemptCount"] for it in data(await tenant.api.get(path))["results"]] == [7]
    assert "rebuilt 2 row(s)" in await recado(stack, "replay")
    assert data(await tenant.api.get(path))["results"] == records
    assert "no difference" in await recado(stack, "replay", "--check")
    await eventually(lambda: len(events.named("MessageSent")) == 30)
    assert [int(call.text) for call in await gateway.calls(account.instance)] == list(range(30))
    assert sum(event["type"] == "MessageScheduled" for event in events.received) == 32


async def test_process_queue_sends_up_to_count_without_a_dispatcher(stack, make_tenant):
    dispatcher, tenants = stack.service("dispatcher"), [await make_tenant(stack) for _ in range(3)]
    assert await dispatcher.terminate() == 0
    try:
        for tenant in tenants:
            await tenant.account(whatsapp_delay_min=600, whatsapp_delay_max=600)
            await asyncio.gather(tenant.enqueue(), tenant.enqueue())

        assert "Offered 2 " in await recado(stack, "process-queue", "--count=2")

        for tenant in tenants[:2]:
            await eventually(lambda tenant=tenant: has_sent(tenant, 1))
        assert [(await stats(tenant))["pending"] for tenant in tenants] == [1, 1, 2]
    finally:
        await dispatcher.start()


async def test_on_sigterm_a_sender_records_the_call_under_way_and_all_stop_cleanly(
    stack, tenant, gateway
):
    """It stops the stack, so it comes last."""
    account, sender = await tenant.account(), stack.service("whatsapp-sender")
    await gateway.fault("late", account.instance, seconds=2)
    for _ in range(2):
        await tenant.enqueue()
    await eventually(lambda: gateway.calls(account.instance))

    stopping = asyncio.create_task(sender.terminate())

    async def is_unready():
        return not await sender.is_ready()

    await eventually(is_unready)
    assert await stopping == 0
    after = await stats(tenant)
    assert (after["sent"], after["processing"], after["pending"]) == (1, 0, 1)
    codes = await asyncio.gather(*(stack.service(name).terminate() for name in SERVICES))
    assert codes == [0] * len(SERVICES)
    for name in SERVICES:
        entries = map(json.loads, stack.service(name).log_path.read_text().splitlines())
        assert [entry for entry in entries if entry["level"] == "error"] == []
