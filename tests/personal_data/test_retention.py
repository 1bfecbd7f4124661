"""What ended longer ago than a tenant keeps things is deleted, and nothing else changes."""

import asyncio

from recado.store import log, retention
from recado.store.database import Database
from tests.campaigns.queues import CAMPAIGNS, Queue
from tests.operations.support import recado, sql
from tests.personal_data.customers import serve
from tests.personal_data.stored import found_in_dump, rows_by_table
from tests.replies.webhooks import deliver, receipt
from tests.support.files import PDF
from tests.support.tenant import data, fresh_number, refusal
from tests.support.waiting import eventually

SECOND = 1 / 86_400
# These go by their own times, which other tests cover.
KEPT_FOR_A_WHILE = ("frame", "answer")


async def log_is_folded(tenant):
    async def check():
        assert "log" not in await rows_by_table(tenant.stack.database_url, tenant.id)
        return True

    await eventually(check, timeout=60, interval=0.2)


async def is_deleted(queue, path):
    async def check():
        return (await queue.api.get(path)).status_code == 404

    await eventually(check, timeout=60, interval=0.2)


async def test_what_has_ended_goes_and_what_waits_is_whole(stack, queue):
    tenant, customer = queue.tenant, await serve(queue, fresh_number())
    waiting, later = customer.messages["waiting"], customer.messages["later"]
    reads = [
        f"/whatsapp/queue/{waiting['id']}",
        f"/whatsapp/queue/{waiting['id']}/history",
        f"/scheduled-messages/history/{later['_id']}",
        "/scheduled-messages/mine?status=pending",
        *("/whatsapp/opt-outs", "/whatsapp/settings", "/whatsapp/accounts"),
    ]
    before = [data(await tenant.api.get(path)) for path in reads]

    await tenant.configure(retentionDays=SECOND)

    await log_is_folded(tenant)
    await is_deleted(queue, f"{CAMPAIGNS}/{customer.campaign['id']}")
    await queue.stats(total=1, pending=1)
    assert [data(await tenant.api.get(path)) for path in reads] == before
    assert [it["id"] for it in await queue.jobs()] == [waiting["id"]]
    assert (await queue.get("/scheduled-messages/mine"))["meta"]["total"] == 2
    assert (await queue.get(f"/tickets/{customer.ticket.id}"))["lastMessage"] is None
    assert "no difference" in await recado(stack, "replay", "--check")

    # A replay mends from the checkpoint, and what it has mended goes on as before.
    for table in ("message", "ticket", "settings", "opt_out", "scheduled_counts"):
        await sql(stack.database_url, f"DELETE FROM {table} WHERE tenant = $1", tenant.id)
    assert "rebuilt" in await recado(stack, "replay")
    assert [data(await tenant.api.get(path)) for path in reads] == before
    assert data(await tenant.api.delete(f"/contacts/{customer.number}")) == {"erased": 3}
    assert await found_in_dump(stack.database_url, customer.traces) == []


async def test_in_the_end_only_the_accounts_the_settings_and_the_opt_outs_are_left(stack, queue):
    tenant, customer = queue.tenant, await serve(queue, fresh_number())
    await queue.gateway.disconnect(queue.instance)
    await queue.stats(pause_reason="disconnected")
    await queue.post("/notifications/read-all")
    await queue.post("/whatsapp/queue/clear")
    await tenant.ticket(id=customer.plain.id, status="resolved")
    data(await tenant.api.delete(f"/tickets/{customer.ticket.id}"))

    await tenant.configure(retentionDays=SECOND)

    async def only_those_are_left():
        rows = await rows_by_table(stack.database_url, tenant.id)
        assert {name: n for name, n in rows.items() if name not in KEPT_FOR_A_WHILE} == {
            **dict.fromkeys(("account", "binding", "settings", "tenant"), 1),
            **dict.fromkeys(("text_taken", "media_total", "daily_usage", "log_start"), 1),
            # The opt-out is by number and by `@lid`.
            **dict.fromkeys(("opt_out", "content", "contact_alias", "reply"), 2),
            "checkpoint": 6,
        }
        return True

    await eventually(only_those_are_left, timeout=60, interval=0.3)
    assert "no difference" in await recado(stack, "replay", "--check")


async def test_a_running_campaign_keeps_its_totals_its_text_and_its_cap(stack, queue):
    await queue.set(daily_cap=2)
    campaign = await queue.campaign(5)
    await queue.progress(campaign, sent=2, blocked_by="cap")

    await queue.tenant.configure(retentionDays=SECOND)

    await queue.stats(sent=0, total=3)
    await queue.progress(campaign, sent=2, total=5, blocked_by="cap")
    page = await queue.get("/whatsapp/queue", campaign_id=campaign["id"])
    assert page["meta"]["total"] == len(page["results"]) == 3
    assert "no difference" in await recado(stack, "replay", "--check")
    await queue.set(daily_cap=None)
    assert await queue.texts(5) == [f"Offer {n}" for n in range(1, 6)]
    await is_deleted(queue, f"{CAMPAIGNS}/{campaign['id']}")


async def test_a_packed_row_of_the_log_is_folded_only_as_far_as_it_is_old(stack, queue):
    tenant = queue.tenant
    ticket = await tenant.ticket()
    chat = await tenant.schedule(ticket, "0", after=3600)
    path = f"/scheduled-messages/history/{chat['_id']}"

    async def edit_until_packed():
        data(
            await tenant.api.patch(f"/scheduled-messages/update/{chat['_id']}", json={"body": "x"})
        )
        packed = "SELECT lines FROM log WHERE tenant = $1 AND is_packed"
        return await sql(stack.database_url, packed, tenant.id)

    packed = (await eventually(edit_until_packed, interval=0))[0][0]
    before, lines = await queue.get(path), log.read_lines(log.lines_in(packed))
    middle = lines[len(lines) // 2]

    async with Database(stack.database_url, name="test") as database:
        while await retention.step(database, tenant.id, middle.time) is not None:
            pass
        first = "SELECT lines FROM log WHERE tenant = $1 ORDER BY position LIMIT 1"
        left = log.read_lines(log.lines_in(await database.value(first, tenant.id)))

    assert left == lines[len(lines) // 2 :]
    assert await queue.get(path) == before
    assert "no difference" in await recado(stack, "replay", "--check")


async def test_a_message_that_is_retried_after_it_had_ended_stays(stack, queue):
    tenant, number = queue.tenant, fresh_number()
    await queue.gateway.not_on_whatsapp(number)
    retried = await queue.job(await tenant.enqueue(number=number), status="failed")
    left = await queue.job(await tenant.enqueue(number=number), status="failed")
    await queue.pause()
    await queue.post(f"/whatsapp/queue/{retried['id']}/retry")

    await tenant.configure(retentionDays=SECOND)

    await is_deleted(queue, f"/whatsapp/queue/{left['id']}")
    await log_is_folded(tenant)
    history = await queue.get(f"/whatsapp/queue/{retried['id']}/history")
    types = ["MessageScheduled", "SendStarted", "SendFailed", "MessageRetried"]
    assert [it["type"] for it in history["results"]] == types


async def test_a_series_is_ended_by_its_id_after_its_first_message_has_gone(queue):
    tenant = queue.tenant
    await tenant.configure(retentionDays=SECOND)
    first = await tenant.enqueue(recurrence={"every": "day"})
    path = f"/whatsapp/queue/{first['id']}"
    await is_deleted(queue, path)

    refused = await tenant.client("colleague").delete(path, params={"series": True})
    assert refusal(refused) == (404, "notPending")
    assert data(await tenant.api.delete(path, params={"series": True}))["status"] == "cancelled"
    await queue.stats(pending=0)


async def test_a_recurring_campaign_keeps_only_its_latest_file(stack, queue, media_host):
    tenant = queue.tenant
    url, _, answer = media_host.slow(PDF)
    answer.set()
    media = {"media": url, "media_type": "document", "recurrence": {"every": "day"}}
    await queue.progress(await queue.campaign(1, **media), sent=1, pending=1)
    yesterdays = """
        INSERT INTO download (tenant, id, state, campaign_id, keep_until)
        SELECT tenant, 'earlier', state, campaign_id, now() - interval '1 day'
        FROM download WHERE tenant = $1
    """
    await sql(
        stack.database_url, "UPDATE download SET keep_until = now() WHERE tenant = $1", tenant.id
    )
    await sql(stack.database_url, yesterdays, tenant.id)

    async def only_the_latest_is_left():
        rows = await sql(stack.database_url, "SELECT id FROM download WHERE tenant = $1", tenant.id)
        return [row[0][-2:] for row in rows] == ["/1"]

    await eventually(only_the_latest_is_left)


async def test_under_a_steady_load_nothing_piles_up_and_a_replay_always_agrees(stack, queue):
    tenant, sent, most = queue.tenant, 0, 0
    await tenant.configure(retentionDays=2 * SECOND)

    async def replay():
        for _ in range(3):
            assert "no difference" in await recado(stack, "replay", "--check")

    replaying = asyncio.create_task(replay())
    while sent < 150 or not replaying.done():
        job = await queue.job(await tenant.enqueue(), status="sent")
        await deliver(queue, receipt(job, "READ"))
        sent, most = sent + 1, max(most, (await queue.stats())["total"])
    await replaying

    assert most < sent
    await queue.stats(total=0)
    await log_is_folded(tenant)
    assert len(await queue.received()) == sent


async def test_it_is_off_unless_the_tenant_or_the_operator_sets_it(
    make_stack, make_tenant, gateway
):
    environment = {"RECADO_PRUNE_SECONDS": "0.3", "RECADO_RETENTION_DAYS": str(SECOND)}
    stack = await make_stack(environment=environment)
    patient, usual = await make_tenant(stack), await make_tenant(stack)
    assert (await patient.configure(retentionDays=30))["retentionDays"] == 30
    queues = [Queue(it, await it.account(), gateway) for it in (patient, usual)]
    jobs = [await it.job(await it.tenant.enqueue(), status="sent") for it in queues]

    await is_deleted(queues[1], f"/whatsapp/queue/{jobs[1]['id']}")
    await queues[0].job(jobs[0], status="sent")


async def test_a_tenant_with_no_setting_loses_nothing_beside_one_that_has(
    stack, queue, make_tenant
):
    other = await make_tenant(stack)
    its_queue = Queue(other, await other.account(), queue.gateway)
    kept = await its_queue.job(await other.enqueue(), status="sent")
    await queue.tenant.configure(retentionDays=SECOND)
    job = await queue.tenant.enqueue()

    await is_deleted(queue, f"/whatsapp/queue/{job['id']}")
    assert await its_queue.job(kept) == kept


async def test_only_a_supervisor_may_change_it(tenant):
    admin = tenant.client(permissions=["TENANT_ADMIN"])
    refused = await admin.patch("/settings", json={"retentionDays": 30, "defaultCountry": "MX"})
    assert refusal(refused) == (403, "forbidden")
    await tenant.configure(retentionDays=30)

    # A program that sends back the settings that it has read changes nothing here.
    settings = data(await admin.get("/settings"))
    assert settings["defaultCountry"] == "BR"
    assert data(await admin.patch("/settings", json=settings)) == settings
    for days in (0, -1, "30", True, 1e9):
        answer = await tenant.api.patch("/settings", json={"retentionDays": days})
        assert refusal(answer) == (400, "invalidRequest")
