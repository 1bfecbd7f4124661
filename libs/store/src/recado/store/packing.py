"""Joins a tenant's small log rows, which then take a sixth of the room."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime

from recado.store import log
from recado.store.database import BEGIN_BULK, Connection, Database

# Less than this is left to wait for the tenant's next events.
LEAST_BYTES = log.ROW_BYTES // 4
_ROWS_PER_STEP = 2000

# Whoever rewrites a tenant's old log rows, or must see them stand still, takes this lock.
LOCK_LOG = "SELECT pg_advisory_xact_lock(2, hashtext($1))"

_TRY_TO_LOCK = """
    SELECT pg_try_advisory_xact_lock(2, hashtext($1)) AND pg_try_advisory_xact_lock(3, hashtext($1))
"""
_ACTIVE_TENANTS = "SELECT DISTINCT tenant FROM log WHERE NOT is_packed AND at >= $1"
_LOOSE_ROWS = f"""
    SELECT position, octet_length(lines), committed_with IS NOT NULL
    FROM log WHERE tenant = $1 AND position > coalesce((
        SELECT position FROM log WHERE tenant = $1 AND is_packed ORDER BY position DESC LIMIT 1
    ), 0) ORDER BY position LIMIT {_ROWS_PER_STEP}
"""
_LINES = """
    SELECT string_agg(lines, '' ORDER BY position) FROM log
    WHERE tenant = $1 AND position BETWEEN $2 AND $3
"""
_REPLACE = """
    WITH others AS (
        DELETE FROM log WHERE tenant = $1 AND position > $2 AND position <= $3
        RETURNING last_position, line_count, types
    )
    UPDATE log SET is_packed = true, lines = coalesce($4, lines),
        last_position = greatest(last_position, (SELECT max(last_position) FROM others)),
        line_count = line_count + (SELECT coalesce(sum(line_count), 0) FROM others),
        types = ARRAY(SELECT unnest(log.types) UNION SELECT unnest(types) FROM others)
    WHERE tenant = $1 AND position = $2
"""


async def hold_off(connection: Connection, tenant: str) -> None:
    """A campaign draws its positions long before it commits, and none may end up inside a row."""
    await connection.execute("SELECT pg_advisory_xact_lock_shared(3, hashtext($1))", tenant)


async def pack(database: Database, active_since: datetime) -> None:
    for (tenant,) in await database.fetch(_ACTIVE_TENANTS, active_since):
        while await _pack_some(database, tenant):
            pass


async def _pack_some(database: Database, tenant: str) -> bool:
    """Returns whether more may be left."""
    async with database.connection() as connection:
        # Losing this commit loses nothing, and so it need not wait for the disk.
        await connection.execute(f"{BEGIN_BULK}; SET LOCAL synchronous_commit = off")
        rows = []
        if await connection.fetchval(_TRY_TO_LOCK, tenant):
            rows = await connection.fetch(_LOOSE_ROWS, tenant)
            for first, last in _spans([(row[0], row[1], row[2]) for row in rows]):
                # A row that is large by itself is from a burst, and Postgres has compressed it.
                joined = None
                if first != last:
                    lines = await connection.fetchval(_LINES, tenant, first, last)
                    joined = await asyncio.to_thread(log.deflated, lines)
                await connection.execute(_REPLACE, tenant, first, last, joined)
        await connection.execute("COMMIT")
    return len(rows) == _ROWS_PER_STEP


def _spans(rows: Sequence[tuple[int, int, bool]]) -> Iterator[tuple[int, int]]:
    """The first and the last position of each run of rows that is worth making one.

    A row that was committed late has a place of its own in the feed, and so joins no other.
    """
    run, size = list[int](), 0
    for position, its_size, is_late in rows:
        if is_late and run:
            yield run[0], run[-1]
            run, size = [], 0
        run.append(position)
        size += its_size
        if is_late or size >= (LEAST_BYTES if position == rows[-1][0] else log.ROW_BYTES // 2):
            yield run[0], position
            run, size = [], 0
