"""In a rolling upgrade, and after a rollback, this release meets what a later one has written."""

import json

import asyncpg
import msgspec
import pytest

from recado.devstack.gateway.control import GatewayControl
from tests.campaigns.queues import Queue
from tests.operations.support import recado, sql
from tests.support.stacks import quick_stack
from tests.support.tenant import data, in_seconds
from tests.support.waiting import eventually

NEW = {"added_later": {"days": [1, 2]}}
WITH_STATE = ("settings", "account", "binding", "message", "ticket", "app_user", "campaign")
WITH_STATE += ("campaign_sub_queue", "text_taken", "tenant", "opt_out", "answer")


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory):
    environment = {"RECADO_PRUNE_SECONDS": "0.3"}
    directory = tmp_path_factory.mktemp("later-release")
    async with quick_stack(directory, infrastructure, environment=environment) as it:
        yield it


@pytest.fixture
async def queue(stack, tenant):
    async with GatewayControl(stack.gateway_url) as gateway:
        yield Queue(tenant, await tenant.account(), gateway)
    await recado(stack, "erase-tenant", tenant.id, "--yes")


def wire_of(table):
    return msgspec.msgpack if table == "message" else msgspec.json


async def change_rows(tenant, table, change):
    """Under the tenant's lock, as any release writes. Returns how many rows there were."""
    connection = await asyncpg.connect(tenant.stack.database_url)
    await connection.execute("SELECT pg_advisory_lock(hashtextextended($1, 0))", tenant.id)
    rows = await connection.fetch(f"SELECT id, state FROM {table} WHERE tenant = $1", tenant.id)
    for id, state in rows:
        changed = wire_of(table).encode(change(wire_of(table).decode(state)))
        update = f"UPDATE {table} SET state = $3 WHERE tenant = $1 AND id = $2"
        await connection.execute(update, tenant.id, id, changed)
    await connection.close()
    return len(rows)


async def state_of(tenant, table, id):
    query = f"SELECT state FROM {table} WHERE tenant = $1 AND id = $2"
    ((state,),) = await sql(tenant.stack.database_url, query, tenant.id, id)
    return wire_of(table).decode(state)


async def append_event(tenant, type, subject, fields):
    """To the log and to the outbox. Returns its position."""
    url = tenant.stack.database_url
    ((position, now),) = await sql(url, "SELECT nextval('next_position'), now()")
    shared = {"id": f"later-{position}", "type": type, "subject": subject, "time": now.isoformat()}
    line = json.dumps({"position": position, **shared, "data": fields, **NEW}, separators=",:")
    public = json.dumps({**shared, "tenantid": tenant.id, "data": {"userId": "agent", **NEW}})
    await sql(
        url,
        """
        WITH logged AS (
            INSERT INTO log (tenant, position, last_position, at, line_count, types, lines)
            VALUES ($1, $2, $2, $3, 1, $6, $4)
        )
        INSERT INTO outbox (tenant, position, contents, events) VALUES ($1, $2, '{}', $5)
        """,
        *(tenant.id, position, now, f"{line}\n".encode(), public.encode(), [type]),
    )
    return position


async def test_its_new_fields_change_no_answer_and_survive_this_releases_writes(stack, queue):
    tenant, url = queue.tenant, stack.database_url
    await queue.pause()
    await queue.set(daily_cap=100)
    data(await tenant.api.put("/users/agent", json={"username": "ana"}))
    data(await tenant.api.put("/whatsapp/opt-outs/5511977770001"))
    ticket = await tenant.ticket(queue.account)
    chat, job = await tenant.schedule(ticket, after=3600), await tenant.enqueue("job")
    campaign = await queue.campaign(2)
    keyed = tenant.client()
    keyed.headers["Idempotency-Key"] = "k"
    later = {"number": "5511977770002", "send_at": in_seconds(3600), "client": keyed}
    first_answer = await tenant.enqueue(**later)
    reads = ["/settings", "/whatsapp/settings", "/whatsapp/accounts", "/whatsapp/opt-outs"]
    reads += ["/tickets", "/scheduled-messages/mine", f"/whatsapp/queue/{job['id']}/history"]
    await queue.stats(connection="open")
    before = [await queue.get(path) for path in reads]

    def with_new_fields(state):
        nested = {name: state[name] | NEW for name in ("settings", "to") if name in state}
        return state | nested | NEW

    for table in WITH_STATE:
        assert await change_rows(tenant, table, with_new_fields), table
    new_content = "UPDATE content SET data = (data::jsonb || $2)::text WHERE tenant = $1"
    await sql(url, new_content, tenant.id, json.dumps(NEW))
    new_events = """
        UPDATE log SET lines = convert_to(
            replace(convert_from(lines, 'UTF8'), '"data":{"', '"data":{"added_later":1,"'), 'UTF8'
        ) WHERE tenant = $1 AND NOT is_packed
    """
    await sql(url, new_events, tenant.id)

    assert [await queue.get(path) for path in reads] == before
    assert await tenant.enqueue(**later) == first_answer
    await tenant.configure(defaultCountry="MX")
    await queue.set(daily_cap=50)
    await tenant.ticket(queue.account, id=ticket.id, number=f"+{ticket.number}", status="open")
    data(await tenant.api.put("/users/agent", json={"username": "ana", "sendType": "user"}))
    edit = {"body": "Edited", "scheduledAt": in_seconds(0.5)}
    data(await tenant.api.patch(f"/scheduled-messages/update/{chat['_id']}", json=edit))
    await queue.resume()
    await queue.progress(campaign, sent=2)
    await queue.scheduled(chat, status="sent")
    assert sorted(await queue.texts(4)) == ["*ana*:\nEdited", "Offer 1", "Offer 2", "job"]

    rewritten = [("settings", ""), ("account", "main"), ("app_user", "agent"), ("text_taken", "")]
    rewritten += [("message", job["id"]), ("message", chat["_id"]), ("campaign", campaign["id"])]
    rewritten += [("campaign_sub_queue", campaign["id"])]
    for table, id in rewritten:
        assert (await state_of(tenant, table, id)).get("_unknown") == NEW, table
    assert (await state_of(tenant, "account", "main"))["settings"]["_unknown"] == NEW
    ((edited,),) = await sql(url, "SELECT data FROM content WHERE message_id = $1", chat["_id"])
    assert json.loads(edited)["_unknown"] == NEW
    assert "no difference" in await recado(stack, "replay", "--check")


async def test_its_new_reason_for_a_cancel_reads_as_none(queue):
    job = await queue.tenant.enqueue(send_at=in_seconds(3600))
    data(await queue.api.delete(f"/whatsapp/queue/{job['id']}"))
    await change_rows(queue.tenant, "message", lambda it: it | {"cancel_reason": "added_later"})

    await queue.job(job, status="cancelled", cancel_reason=None)


async def test_its_new_event_is_relayed_and_is_left_to_it_in_a_replay_and_in_retention(
    stack, queue, make_tenant
):
    tenant, events, other = queue.tenant, await queue.tenant.events(), await make_tenant(stack)
    job = await tenant.enqueue(send_at=in_seconds(3600))
    position = await append_event(tenant, "MessageLabelled", job["id"], {"id": job["id"]})
    await change_rows(tenant, "message", lambda it: it | {"log": [*it["log"], position]})

    await events.wait_for("MessageLabelled", data=NEW)
    data(await tenant.api.delete(f"/whatsapp/queue/{job['id']}"))
    history = (await queue.get(f"/whatsapp/queue/{job['id']}/history"))["results"]
    assert [it["type"] for it in history] == ["MessageScheduled", "MessageCancelled"]
    # The feed stops before it, since passing it would lose it for good.
    page = await queue.get("/events")
    assert "MessageCancelled" not in [it["type"] for it in page["results"]]
    assert (
        await tenant.api.get("/events", params={"after": page["meta"]["next"]})
    ).status_code == 503

    await sql(stack.database_url, "DELETE FROM settings WHERE tenant = $1", other.id)
    output = await recado(stack, "replay", status=1)
    assert f"{tenant.id} was left as it is" in output
    assert data(await other.api.get("/settings"))["defaultCountry"] == "BR"

    await tenant.configure(retentionDays=1 / 86_400)
    await eventually(lambda: "MessageLabelled" in stack.service("dispatcher").log_path.read_text())
    await queue.job(job, status="cancelled")


async def test_its_new_columns_tables_and_revision_stop_nothing(stack, queue):
    url = stack.database_url
    await queue.job(await queue.tenant.enqueue(), status="sent")
    for table in ("message", "account", "log", "content", "outbox", "frame", "installation"):
        await sql(url, f"ALTER TABLE {table} ADD COLUMN added_later text NOT NULL DEFAULT ''")
    await sql(url, "UPDATE alembic_version SET version_num = '3'")

    assert "A later release" in await recado(stack, "migrate")
    events = await queue.tenant.events()
    await events.wait_for("MessageSent", subject=(await queue.tenant.enqueue())["id"])
    assert "no difference" in await recado(stack, "replay", "--check")
