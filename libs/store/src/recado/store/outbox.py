"""Hands committed events to Kafka: one relay at a time, in each tenant's order.

A row has a line for each event of one transaction: its CloudEvent, a tab, and its header.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, repeat

import msgspec

from recado.contracts.frames import room_key
from recado.store import carried, contents, log, published, recovery
from recado.store.database import BEGIN_LOCKING, WORK_SECONDS, Connection, Database
from recado.store.session import Entry, Session

Record = tuple[bytes, bytes, list[tuple[str, bytes]]]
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

# A database that has gone back would publish again what has been erased since.
_TAKE_TURN = f"""
    SELECT {recovery.INSTALLATION_ID} FROM installation
    WHERE CASE WHEN {recovery.IS_CHECKED} THEN pg_try_advisory_xact_lock(1, 1) END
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
    """One pass. Returns whether more is waiting, or None while it is not its turn."""
    async with database.connection(_PASS_SECONDS) as connection:
        # Losing this commit only publishes the same events again.
        begin = f"{BEGIN_LOCKING}; SET LOCAL synchronous_commit = off"
        await connection.execute(begin, timeout=WORK_SECONDS)
        more, commit = None, "COMMIT"
        if installation := await connection.fetchval(_TAKE_TURN):
            rows = await connection.fetch(_NEXT)
            more = bool(rows and rows[0][2])
            for number, records in enumerate(_portions((row[1] for row in rows), installation)):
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


async def has_relayed(database: Database, until: datetime) -> bool:
    """Whether all that was committed by then is in Kafka."""
    oldest = await database.value("SELECT at FROM outbox ORDER BY position LIMIT 1")
    return oldest is None or bool(oldest > until)


def row_of(session: Session) -> tuple[str, bytes]:
    """The ids of the contents that its events show, as an array's text, and their lines.

    They are rendered here, so that a relay of an earlier release need not understand them.
    """
    return _row(session.tenant_id, session.entries, carried.headers_of(session))


async def render_again(connection: Connection, tenant: str, position: int) -> None:
    """From the log, with the contents as they are now."""
    if entries := await log.entries_at(connection, tenant, position):
        shown = [content for entry in entries for content in contents.of_event(entry.event)]
        await contents.read_into(connection, shown)
        lines = await connection.fetchval("SELECT events FROM outbox WHERE position = $1", position)
        # The events of format 1 have no header.
        headers = chain((it.partition(b"\t")[2] for it in (lines or b"").split(b"\n")), repeat(b""))
        await connection.execute(
            "UPDATE outbox SET contents = $2::text::bigint[], events = $3 WHERE position = $1",
            position,
            *_row(tenant, entries, map(carried.without_erased, headers, entries)),
        )


def _row(tenant: str, entries: Sequence[Entry], headers: Iterable[bytes]) -> tuple[str, bytes]:
    ids = ",".join({str(its.id) for it in entries for its in contents.of_event(it.event)})
    lines = zip(published.lines_of(tenant, entries), headers, strict=True)
    return f"{{{ids}}}", b"\n".join(map(b"\t".join, lines))


def _portions(rows: Iterable[bytes], installation: str) -> Iterator[list[Record]]:
    """One row can be far larger than Kafka takes within a timeout."""
    ours = carried.INSTALLATION_HEADER, installation.encode()
    records: list[Record] = []
    size = 0
    for events in rows:
        for line in events.split(b"\n"):
            value, _, header = line.partition(b"\t")
            event = _addressed(value)
            headers = [ours, (carried.HEADER, header)] if header else []
            records.append((room_key(event.tenantid, event.data.userId), value, headers))
            size += len(line)
            if size >= BYTES_PER_PASS:
                yield records
                records, size = [], 0
    if records:
        yield records
