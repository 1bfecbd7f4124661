"""Hands committed events to Kafka: one relay at a time, in each tenant's order."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

import msgspec

from recado.contracts.frames import room_key
from recado.store import contents, log, published
from recado.store.database import BEGIN_LOCKING, WORK_SECONDS, Connection, Database
from recado.store.session import Entry

Record = tuple[bytes, bytes]
BYTES_PER_PASS = 1_000_000
_ROWS_PER_PASS = 1000
# More than the largest campaign has, so that the rows behind one are seen.
_ROWS_LOOKED_AT = 20_000
_PASS_SECONDS = 60

# Rows are deleted, never followed by a cursor: transactions commit out of order. Tenants take
# turns, so that one's campaign does not delay another's news.
_NEXT = f"""
    WITH oldest AS (
        SELECT position, tenant, octet_length(events) AS size FROM outbox
        ORDER BY position LIMIT {_ROWS_LOOKED_AT}
    ),
    turns AS (
        SELECT position, size, row_number() OVER (PARTITION BY tenant ORDER BY position) AS turn
        FROM oldest ORDER BY turn, position LIMIT {_ROWS_PER_PASS}
    ),
    sized AS (SELECT position, sum(size) OVER (ORDER BY turn, position) - size AS before FROM turns)
    SELECT position, (SELECT events FROM outbox WHERE outbox.position = sized.position),
           (SELECT count(*) FROM oldest) > count(*) OVER ()
    FROM sized WHERE before < {BYTES_PER_PASS} ORDER BY position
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
        more, commit = None, "COMMIT"
        if await connection.fetchval("SELECT pg_try_advisory_xact_lock(1, 1)"):
            rows = await connection.fetch(_NEXT)
            more = bool(rows and rows[0][2])
            for number, records in enumerate(_portions(row[1] for row in rows)):
                if number:
                    # Postgres ends a transaction that is idle for long, taking it for frozen.
                    await connection.execute("SELECT")
                await publish(records)
            if rows:
                # They are not locked before now, so an erasure never waits for Kafka.
                positions = ",".join(str(row[0]) for row in rows)
                commit = f"DELETE FROM outbox WHERE position IN ({positions}); COMMIT"
        await connection.execute(commit)
        return more


def row_of(tenant: str, entries: Sequence[Entry]) -> tuple[str, bytes]:
    """The ids of the contents that these events show, as an array's text, and their CloudEvents.

    They are rendered here, so that a relay of an earlier release need not understand them.
    """
    ids = ",".join(str(content.id) for it in entries if (content := it.content))
    return f"{{{ids}}}", published.lines_of(tenant, entries)


async def render_again(connection: Connection, tenant: str, position: int) -> None:
    """From the log, with the contents as they are now."""
    if entries := await log.entries_at(connection, tenant, position):
        shown = [content for entry in entries for content in contents.of_event(entry.event)]
        await contents.read_into(connection, shown)
        await connection.execute(
            "UPDATE outbox SET contents = $2::text::bigint[], events = $3 WHERE position = $1",
            position,
            *row_of(tenant, entries),
        )


def _portions(rows: Iterable[bytes]) -> Iterator[list[Record]]:
    """One row can be far larger than Kafka takes within a timeout."""
    records: list[Record] = []
    size = 0
    for events in rows:
        for line in events.split(b"\n"):
            event = _addressed(line)
            records.append((room_key(event.tenantid, event.data.userId), line))
            size += len(line)
            if size >= BYTES_PER_PASS:
                yield records
                records, size = [], 0
    if records:
        yield records
