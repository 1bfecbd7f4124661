"""Hands committed events to Kafka: one relay at a time, in each tenant's order."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

import msgspec

from recado.contracts.frames import room_key
from recado.store.database import BEGIN_LOCKING, WORK_SECONDS, Database

Record = tuple[bytes, bytes]
BYTES_PER_PASS = 1_000_000
_ROWS_PER_PASS = 1000
# More than the largest campaign has, so that the rows behind one are seen.
_ROWS_LOOKED_AT = 20_000
_PASS_SECONDS = 60

# Rows are deleted, never followed by a cursor: transactions commit out of order. Tenants take
# turns, so that one's campaign does not delay another's news.
_NEXT = f"""
    WITH oldest AS (SELECT position, tenant FROM outbox ORDER BY position LIMIT {_ROWS_LOOKED_AT}),
    turns AS (
        SELECT position, row_number() OVER (PARTITION BY tenant ORDER BY position) AS turn
        FROM oldest ORDER BY turn, position LIMIT {_ROWS_PER_PASS}
    ),
    sized AS (
        SELECT position, sum(size) OVER (ORDER BY turn, position) - size AS before
        FROM turns, LATERAL (
            SELECT octet_length(events) AS size FROM log WHERE log.position = turns.position
        ) logged
    ),
    taken AS (
        DELETE FROM outbox WHERE position = ANY(
            ARRAY(SELECT position FROM sized WHERE before < {BYTES_PER_PASS})
        ) RETURNING position
    )
    SELECT (SELECT events FROM log WHERE log.position = taken.position),
           (SELECT count(*) FROM oldest) > count(*) OVER ()
    FROM taken ORDER BY position
"""


class _Room(msgspec.Struct, gc=False):
    userId: str


class _Addressed(msgspec.Struct, gc=False):
    tenantid: str
    data: _Room


_addressed = msgspec.json.Decoder(_Addressed).decode


async def relay(
    database: Database, publish: Callable[[Sequence[Record]], Awaitable[None]]
) -> bool | None:
    """One pass. Returns whether more is waiting, or None while another relay is at work."""
    async with database.connection(_PASS_SECONDS) as connection:
        # Losing this commit only publishes the same events again.
        begin = f"{BEGIN_LOCKING}; SET LOCAL synchronous_commit = off"
        await connection.execute(begin, timeout=WORK_SECONDS)
        more = None
        if await connection.fetchval("SELECT pg_try_advisory_xact_lock(1, 1)"):
            rows = await connection.fetch(_NEXT)
            more = bool(rows and rows[0][1])
            for number, records in enumerate(_portions(row[0] for row in rows)):
                if number:
                    await connection.execute("SELECT")  # Or Postgres takes this process for frozen.
                await publish(records)
        await connection.execute("COMMIT")
        return more


def _portions(log_rows: Iterable[bytes]) -> Iterator[list[Record]]:
    """One row can be far larger than Kafka takes within a timeout."""
    records: list[Record] = []
    size = 0
    for events in log_rows:
        for line in events.split(b"\n"):
            event = _addressed(line)
            records.append((room_key(event.tenantid, event.data.userId), line))
            size += len(line)
            if size >= BYTES_PER_PASS:
                yield records
                records, size = [], 0
    if records:
        yield records
