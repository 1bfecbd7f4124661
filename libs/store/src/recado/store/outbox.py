"""Hands committed events to Kafka: one relay at a time, in each tenant's order."""

from collections.abc import Awaitable, Callable, Sequence

import msgspec

from recado.contracts.frames import room_key
from recado.store.database import BEGIN_LOCKING, Database

Record = tuple[bytes, bytes]
STORED_BYTES_PER_PASS = 400_000

# Rows are deleted, never followed by a cursor: transactions commit out of order. Tenants take
# turns, so that one's campaign does not delay another's news.
_NEXT = f"""
    WITH oldest AS (SELECT position, tenant FROM outbox ORDER BY position LIMIT 2000),
    turns AS (
        SELECT position, row_number() OVER (PARTITION BY tenant ORDER BY position) AS turn,
               (SELECT pg_column_size(events) FROM log WHERE log.position = oldest.position) AS size
        FROM oldest
    ),
    sized AS (SELECT *, sum(size) OVER (ORDER BY turn, position) - size AS before FROM turns),
    taken AS (
        DELETE FROM outbox WHERE position = ANY(
            ARRAY(SELECT position FROM sized WHERE before < {STORED_BYTES_PER_PASS})
        ) RETURNING position
    )
    SELECT (SELECT events FROM log WHERE log.position = taken.position),
           (SELECT count(*) FROM oldest) > count(*) OVER () OR count(*) OVER () = 2000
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
    async with database.connection() as connection:
        # Losing this commit only publishes the same events again.
        await connection.execute(f"{BEGIN_LOCKING}; SET LOCAL synchronous_commit = off")
        more = None
        if await connection.fetchval("SELECT pg_try_advisory_xact_lock(1, 1)"):
            rows = await connection.fetch(_NEXT)
            more = bool(rows and rows[0][1])
            records = []
            for events, _ in rows:
                for line in events.split(b"\n"):
                    event = _addressed(line)
                    records.append((room_key(event.tenantid, event.data.userId), line))
            if records:
                await publish(records)
        await connection.execute("COMMIT")
        return more
