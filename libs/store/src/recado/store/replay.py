"""Rebuilds the projections from the log, one tenant at a time, beside a live system.

The rebuild goes into temporary tables that shadow the real ones, by the code that live writes
use. It reads a snapshot and takes no lock. Only a tenant that turns out to differ is rebuilt once
more under its lock, and has its differing rows replaced.
"""

import time
from collections import defaultdict
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from recado.contracts.limits import MIB
from recado.domain.accounts import Account, recorded_part
from recado.domain.campaign_lines import CampaignLine
from recado.store import batch, keys, log
from recado.store.batch import Work
from recado.store.database import PLANNER_SETTINGS, Connection, Database
from recado.store.loading import NO_LIMIT, TooHeavy
from recado.store.projections import project
from recado.store.session import Session
from recado.store.tables import ACCOUNTS, CAMPAIGN_LINES, PROJECTIONS, Table

# A step applies this much of the log. It is halved where the rows that it changes are far larger.
STEP_BYTES = 4 * MIB
_MOST_WEIGHT = 8 * STEP_BYTES
_LOG_ROWS_PER_READ = 20
_DIFFERENCES_PER_READ = 50
_WHOLE_TABLES = "SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on"
_ONE_INDEX = "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off"


class Replayed(Struct):
    tenant: str
    events: int
    # The keys of the rows that differ, by table.
    differences: dict[str, list[str]]


async def replay(database: Database, *, repair: bool) -> AsyncIterator[Replayed]:
    schema = await database.value(
        "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = 'log'::regclass"
    )
    async with database.connection(None) as connection:
        for tenant in await _tenants(connection):
            await connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            result = await _compare(connection, schema, tenant)
            await connection.execute("ROLLBACK")
            if repair and result.differences:
                await connection.execute("BEGIN")
                await batch.lock(connection, [tenant], Session, wait=True)
                result = await _compare(connection, schema, tenant)
                await _replace(connection, schema, result)
                await connection.execute("COMMIT")
            yield result


async def rebuild_in_place(connection: Connection) -> None:
    """For a migration, whose transaction keeps everyone else out until it is done."""
    await connection.execute(f"TRUNCATE {', '.join(table.name for table in PROJECTIONS)}")
    tenants = await connection.fetch("SELECT DISTINCT tenant FROM log")
    await connection.execute(PLANNER_SETTINGS.replace("SET ", "SET LOCAL "))
    for (tenant,) in tenants:
        await _rebuild(connection, tenant)


async def _tenants(connection: Connection) -> list[str]:
    """Also those with projections and no log, whose rows are all wrong."""
    prefixes = " UNION ".join(f"SELECT split_part(key, '/', 1) FROM {t.name}" for t in PROJECTIONS)
    await connection.execute(f"BEGIN; {_WHOLE_TABLES}")
    logged = await connection.fetch("SELECT DISTINCT tenant FROM log")
    projected = await connection.fetch(prefixes)
    await connection.execute("COMMIT")
    return sorted({row[0] for row in logged} | {keys.split(row[0])[0] for row in projected})


async def _compare(connection: Connection, schema: str, tenant: str) -> Replayed:
    await connection.execute(
        ";".join(
            f"CREATE TEMP TABLE {table.name} (LIKE {schema}.{table.name}, PRIMARY KEY (key))"
            " ON COMMIT DROP"
            for table in PROJECTIONS
        )
    )
    events = await _rebuild(connection, tenant)
    await connection.execute(_WHOLE_TABLES)
    differences = {}
    for table in PROJECTIONS:
        if differing := await _differing_keys(connection, schema, table, keys.part(tenant)):
            differences[table.name] = differing
    await connection.execute(_ONE_INDEX)
    return Replayed(tenant, events, differences)


class _Rebuilding(Session):
    def finish(self) -> None:
        """The log does not say when to wake an account, so a rebuilt one is looked at at once."""
        for account in list(self.changed[ACCOUNTS].values()):
            self.put(ACCOUNTS, account.id, replace(account, offer_at=self.now, timer_at=self.now))


async def _rebuild(connection: Connection, tenant: str) -> int:
    total = size = 0
    step: list[Work[Session]] = []
    rows = connection.cursor(
        "SELECT position, events FROM log WHERE tenant = $1 ORDER BY position",
        tenant,
        prefetch=_LOG_ROWS_PER_READ,
    )
    async for position, events in rows:
        step += [_application(position, recorded) for recorded in log.read_lines(events)]
        size += len(events)
        if size >= STEP_BYTES:
            total += await _apply(connection, tenant, step)
            step, size = [], 0
    return total + await _apply(connection, tenant, step)


def _application(position: int, recorded: log.Recorded) -> Work[Session]:
    event = recorded.event()

    def apply(session: Session) -> None:
        session.position, session.now = position, recorded.time
        project(session, event)

    return Work(apply, sequence="log")


async def _apply(connection: Connection, tenant: str, step: list[Work[Session]]) -> int:
    parts = [step]
    while parts:
        part = parts.pop()
        session = _Rebuilding(tenant, 0, datetime.now(UTC), time.monotonic())
        half = len(part) // 2
        try:
            await batch.perform(connection, [(session, part)], _MOST_WEIGHT if half else NO_LIMIT)
        except TooHeavy:
            parts += [part[half:], part[:half]]
    for call in step:
        if call.error is not None:
            raise call.error
    return len(step)


async def _differing_keys(
    connection: Connection, schema: str, table: Table[Any], prefix: str
) -> list[str]:
    indexed = [name for name in table.columns if name != "state" and name not in table.leased]
    live, rebuilt = (
        ", ".join(f"{side}.{name}" for name in indexed) for side in ("live", "rebuilt")
    )
    columns_differ = f"ROW({live}) IS DISTINCT FROM ROW({rebuilt})"
    rows = connection.cursor(
        f"""
        SELECT coalesce(live.key, rebuilt.key), {columns_differ}, live.state, rebuilt.state
        FROM (SELECT * FROM {schema}.{table.name} WHERE key >= $1 AND key < $2) live
        FULL JOIN pg_temp.{table.name} rebuilt ON live.key = rebuilt.key
        WHERE {columns_differ} OR live.state <> rebuilt.state
        """,
        prefix,
        keys.beyond(prefix),
        prefetch=_DIFFERENCES_PER_READ,
    )
    return [row[0] async for row in rows if row[1] or not _same(table, row[2], row[3])]


def _same(table: Table[Any], live_text: str, rebuilt_text: str) -> bool:
    try:
        live = table.decode(live_text)
    except ValueError:
        return False
    rebuilt = table.decode(rebuilt_text)
    if isinstance(live, Account):
        return recorded_part(live) == recorded_part(rebuilt)
    if isinstance(live, CampaignLine):
        return bool(live.recorded_part == rebuilt.recorded_part)
    return bool(live == rebuilt)


async def _replace(connection: Connection, schema: str, result: Replayed) -> None:
    differing = defaultdict(list, {name: [*it] for name, it in result.differences.items()})
    # A rebuilt line may begin earlier than its account's summary says, and would never be found.
    for key in differing[CAMPAIGN_LINES.name]:
        tenant, line = keys.split(key)
        differing[ACCOUNTS.name].append(keys.part(tenant) + keys.split(line)[0])
    for table in PROJECTIONS:
        if row_keys := differing[table.name]:
            columns = ", ".join(table.columns)
            source = f"SELECT {columns} FROM pg_temp.{table.name} WHERE key = ANY($1)"
            await connection.execute(
                f"DELETE FROM {schema}.{table.name} WHERE key = ANY($1)", row_keys
            )
            await connection.execute(
                f"INSERT INTO {schema}.{table.name} ({columns}) {source}", row_keys
            )
