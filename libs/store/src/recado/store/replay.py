"""Rebuilds the projections from the checkpoint and the log, one tenant at a time.

The rebuild goes into temporary tables that shadow the real ones, by the code that live writes
use. It reads a snapshot and takes no lock. Only a tenant that turns out to differ is rebuilt once
more under its lock, and has its differing rows replaced.
"""

from collections import defaultdict
from collections.abc import AsyncIterator
from functools import partial
from itertools import groupby
from typing import Any

from msgspec import Struct

from recado.domain.accounts.account import Account, recorded_part
from recado.domain.queues.summaries import CampaignSubQueue
from recado.store import applying, batch, checkpoint, contents, log, packing, tenants
from recado.store.applying import STEP_BYTES, Rebuilding
from recado.store.batch import Work
from recado.store.codec import Unreadable, without_unknown_fields
from recado.store.database import Connection, Database
from recado.store.session import Entry, Session
from recado.store.tables import ACCOUNTS, CAMPAIGN_SUB_QUEUES, PROJECTIONS, Table

_LOG_ROWS_PER_READ = 20
_DIFFERENCES_PER_READ = 50


class Replayed(Struct):
    tenant: str
    events: int = 0
    # The ids of the rows that differ, by table.
    differences: dict[str, list[str]] = {}
    # Why its log could not be read, if it could not.
    problem: str | None = None


async def replay(database: Database, *, repair: bool) -> AsyncIterator[Replayed]:
    schema = await database.value(
        "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = 'log'::regclass"
    )
    async with database.connection(None) as connection:
        # A tenant may have projections and no log, and then its rows are all wrong.
        everyone = tenants.with_rows_in("log", "checkpoint", *(it.name for it in PROJECTIONS))
        for (tenant,) in await connection.fetch(f"{everyone} ORDER BY 1"):
            await connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            result = await _compare(connection, schema, tenant)
            await connection.execute("ROLLBACK")
            if repair and result.differences:
                await connection.execute("BEGIN")
                await connection.execute(packing.LOCK_LOG, tenant)
                await batch.lock(connection, [tenant], Session, wait=True)
                result = await _compare(connection, schema, tenant)
                await _replace(connection, schema, result)
                await connection.execute("COMMIT")
            yield result


async def _compare(connection: Connection, schema: str, tenant: str) -> Replayed:
    await connection.execute(
        ";".join(
            f"CREATE TEMP TABLE {table.name} (LIKE {schema}.{table.name} INCLUDING DEFAULTS,"
            " PRIMARY KEY (tenant, id)) ON COMMIT DROP"
            for table in PROJECTIONS
        )
    )
    try:
        await _start_from_checkpoint(connection, tenant)
        events = await _apply_log(connection, tenant)
    except Unreadable as error:
        return Replayed(tenant, problem=str(error))
    await connection.execute("SET LOCAL enable_seqscan = on")
    differences = {}
    for table in PROJECTIONS:
        if differing := await _differing_ids(connection, schema, table, tenant):
            differences[table.name] = differing
    await connection.execute("SET LOCAL enable_seqscan = off")
    return Replayed(tenant, events, differences)


async def _start_from_checkpoint(connection: Connection, tenant: str) -> None:
    def put_all(session: Session, rows: list[tuple[Table[Any], str, Any]]) -> None:
        for row in rows:
            session.put(*row)

    async for rows in checkpoint.all_rows(connection, tenant):
        wanted = [state.content for table, _, state in rows if "content" in table.columns]
        await contents.read_into(connection, wanted, without_text=True)
        await applying.perform(connection, Rebuilding(tenant), [Work(partial(put_all, rows=rows))])


async def _apply_log(connection: Connection, tenant: str) -> int:
    total = size = 0
    step: list[Entry] = []
    rows = connection.cursor(
        "SELECT lines FROM log WHERE tenant = $1 ORDER BY position",
        tenant,
        prefetch=_LOG_ROWS_PER_READ,
    )
    async for (row,) in rows:
        lines = log.lines_in(row)
        step += [recorded.entry() for recorded in log.read_lines(lines)]
        size += len(lines)
        if size >= STEP_BYTES:
            total += await _apply(connection, tenant, step)
            step, size = [], 0
    return total + await _apply(connection, tenant, step)


async def _apply(connection: Connection, tenant: str, step: list[Entry]) -> int:
    # Some columns come from a content, such as a message's contact, but none from a text.
    wanted = [it.content for it in step if it.content]
    await contents.read_into(connection, wanted, without_text=True)
    transactions = [list(group) for _, group in groupby(step, lambda entry: entry.position)]
    await applying.apply_transactions(connection, tenant, transactions)
    return len(step)


async def _differing_ids(
    connection: Connection, schema: str, table: Table[Any], tenant: str
) -> list[str]:
    indexed = [name for name in table.columns if name != "state" and name not in table.leased]
    live, rebuilt = (
        ", ".join(f"{side}.{name}" for name in indexed) for side in ("live", "rebuilt")
    )
    columns_differ = f"ROW({live}) IS DISTINCT FROM ROW({rebuilt})"
    rows = connection.cursor(
        f"""
        SELECT coalesce(live.id, rebuilt.id), {columns_differ}, live.state, rebuilt.state
        FROM (SELECT * FROM {schema}.{table.name} WHERE tenant = $1) live
        FULL JOIN pg_temp.{table.name} rebuilt ON live.id = rebuilt.id
        WHERE {columns_differ} OR live.state <> rebuilt.state
        """,
        tenant,
        prefetch=_DIFFERENCES_PER_READ,
    )
    return [row[0] async for row in rows if row[1] or not _same(table, row[2], row[3])]


def _same(table: Table[Any], live: bytes, rebuilt: bytes) -> bool:
    """Fields of a later release are for that release to compare."""

    def recorded(state: bytes) -> object:
        row = table.decode(state)
        if isinstance(row, Account):
            row = recorded_part(row)
        return without_unknown_fields(
            row.recorded_part if isinstance(row, CampaignSubQueue) else row
        )

    try:
        return recorded(live) == recorded(rebuilt)
    except Unreadable:
        return False


async def _replace(connection: Connection, schema: str, result: Replayed) -> None:
    differing = defaultdict(list, {name: [*it] for name, it in result.differences.items()})
    # A rebuilt sub-queue may begin earlier than its account's summary says, and never be found.
    of_sub_queues = "SELECT DISTINCT account_id FROM pg_temp.campaign_sub_queue WHERE id = ANY($1)"
    rows = await connection.fetch(of_sub_queues, differing[CAMPAIGN_SUB_QUEUES.name])
    differing[ACCOUNTS.name] += [row[0] for row in rows]
    for table in PROJECTIONS:
        if row_ids := differing[table.name]:
            columns, chosen = ", ".join(table.columns), "WHERE tenant = $1 AND id = ANY($2)"
            for statement in (
                f"DELETE FROM {schema}.{table.name} {chosen}",
                f"INSERT INTO {schema}.{table.name} ({columns})"
                f" SELECT {columns} FROM pg_temp.{table.name} {chosen}",
            ):
                await connection.execute(statement, result.tenant, row_ids)
