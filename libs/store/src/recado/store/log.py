"""The log's format. A row holds some of a tenant's events in order, as lines of JSON.

Each transaction adds one row. `packing.py` later joins small rows and deflates them.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from recado.contracts import events as public
from recado.contracts.limits import KIB
from recado.domain import events as ev
from recado.store.codec import Unreadable, codec_of
from recado.store.database import Connection
from recado.store.session import Entry

# A message's history is found by reading whole rows, so they are kept to about this size.
ROW_BYTES = 64 * KIB
# A row that begins with this is deflated, which leaves 40% less than Postgres's compression does.
_DEFLATED = b"z"

# An event is stored under the name that it is published with, which must never change.
EVENTS: dict[str, type[ev.Event]] = {name: getattr(ev, name) for name in public.EVENTS}
NAMES = {shape: name for name, shape in EVENTS.items()}


class Recorded(msgspec.Struct, omit_defaults=True, gc=False):
    """One line. The events of a transaction share a `position`, which rises with each commit."""

    position: int
    time: datetime
    id: str
    type: str
    subject: str
    data: msgspec.Raw
    cause: str | None = None
    traceparent: str | None = None

    def entry(self) -> Entry:
        """Its contents are not read yet. Raises `Unreadable`."""
        if self.type not in EVENTS:
            raise Unreadable(f"a later release wrote an event of the type {self.type}")
        event = codec_of(EVENTS[self.type]).decode(bytes(self.data))
        return Entry(
            event, self.subject, self.id, self.position, self.time, self.cause, self.traceparent
        )


read_lines = msgspec.json.Decoder(Recorded).decode_lines
_write_lines = msgspec.json.Encoder().encode_lines


def lines_of(entries: Iterable[Entry]) -> bytes:
    """Each line ends with a line feed, so rows can simply be joined."""
    return _write_lines(
        Recorded(
            it.position,
            it.time,
            it.id,
            NAMES[type(it.event)],
            it.subject,
            msgspec.Raw(codec_of(type(it.event)).encode(it.event)),
            it.cause,
            it.traceparent,
        )
        for it in entries
    )


def deflated(lines: bytes) -> bytes:
    return _DEFLATED + zlib.compress(lines)


def lines_in(row: bytes) -> bytes:
    return zlib.decompress(row[1:]) if row.startswith(_DEFLATED) else row


class Row(NamedTuple):
    """The feed passes over rows by their `line_count` and `types`, which is an array's text."""

    position: int
    last_position: int
    at: datetime
    line_count: int
    types: str
    lines: bytes


def rows_of(entries: Iterable[Entry]) -> Iterator[Row]:
    """No transaction is divided."""
    held, lines = list[Entry](), bytearray()
    for _, group in groupby(entries, lambda entry: entry.position):
        held += (together := list(group))
        lines += lines_of(together)
        if len(lines) >= ROW_BYTES // 2:
            yield _row(held, lines)
            held, lines = [], bytearray()
    if held:
        yield _row(held, lines)


def _row(entries: list[Entry], lines: bytearray) -> Row:
    first, types = entries[0], ",".join({NAMES[type(it.event)] for it in entries})
    span = first.position, entries[-1].position
    return Row(*span, first.time, len(entries), f"{{{types}}}", bytes(lines))


async def commit_late(
    connection: Connection, tenant: str, positions: Sequence[int], committed_with: int
) -> None:
    """These rows drew their positions early. In the order of commits they precede that position."""
    sql = "UPDATE log SET committed_with = $3 WHERE tenant = $1 AND position = ANY($2::bigint[])"
    await connection.execute(sql, tenant, positions, committed_with)


def row_holding(tenant: str, position: str) -> str:
    """The query for the lines that include a position's. Both arguments are SQL."""
    return (
        f"SELECT lines FROM log WHERE tenant = {tenant} AND position <= {position}"
        " ORDER BY position DESC LIMIT 1"
    )


def lines_with(rows: Iterable[bytes | None], field: str, value: Any) -> list[Recorded]:
    """It looks at the bytes first, which spares decoding the other lines."""
    mark = msgspec.json.encode({field: value})[1:-1]
    lines = (line for row in rows if row for line in lines_in(row).splitlines() if mark in line)
    return [it for it in read_lines(b"\n".join(lines)) if getattr(it, field) == value]


async def entries_at(connection: Connection, tenant: str, position: int) -> Sequence[Entry]:
    row = await connection.fetchval(row_holding("$1", "$2"), tenant, position)
    return [it.entry() for it in lines_with([row], "position", position)]
