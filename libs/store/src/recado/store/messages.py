"""Reads of many messages: pages, lines in order, and histories."""

import struct
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from msgspec import Struct

from recado.domain.messages import Message
from recado.store import log
from recado.store.codec import encode
from recado.store.snapshot import Snapshot
from recado.store.tables import MESSAGES

# The first test is several times quicker than parsing the JSON, and passes over most rows.
HAS_NUMBER_PART = (
    "CASE WHEN strpos(state, {0}) = 0 THEN false"
    " ELSE strpos(split_part(state::json ->> 'address', '@', 1), {0}) > 0 END"
)
STAGES = ("open", "sent", "failed", "cancelled")
# A waiting message's place is packed, since there may be a million: its ready time in microseconds
# since Postgres's epoch, its arrival, and its line's number. The bytes sort as the messages do.
_PLACE = struct.Struct(">qqi")
ARRIVAL, LINE = slice(8, 16), slice(16, 20)
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_EPOCH_SECONDS = _EPOCH.timestamp()


def ready_time(place: bytes) -> float:
    return _EPOCH_SECONDS + int.from_bytes(place[:8], signed=True) / 1e6


def packed(value: int, part: slice) -> bytes:
    return value.to_bytes(part.stop - part.start)


class Where(Struct, frozen=True):
    """Messages found by one index, and then narrowed by the other fields."""

    column: Literal["list_key", "group_key", "contact_key"]
    values: Sequence[str]
    stages: Sequence[str]
    lists: Sequence[str] | None = None
    group: str | None = None
    status: str | None = None
    number_part: str | None = None

    def sql(self, prefix: str) -> tuple[str, list[Any]]:
        """The condition on a row of `asked(value)` and `staged(stage)`, and its arguments."""
        arguments: list[Any] = [[prefix + value for value in self.values], list(self.stages)]
        condition = f"{self.column} = asked.value AND stage = staged.stage"
        # Appending '' keeps the planner to the one index.
        for test, value in (
            ("list_key || '' = ANY({}::text[])", self.lists and [prefix + k for k in self.lists]),
            ("group_key || '' = {}", self.group and prefix + self.group),
            ("coalesce(state::json ->> 'status', 'pending') = {}", self.status),
            (HAS_NUMBER_PART, self.number_part),
        ):
            if value is not None:
                arguments.append(value)
                condition += " AND " + test.format(f"${len(arguments)}")
        return condition, arguments


_ASKED = "unnest($1::text[]) asked(value), unnest($2::text[]) staged(stage)"


async def page(
    view: Snapshot[Any], where: Where, offset: int, limit: int, *, newest_first: bool = False
) -> list[Message]:
    condition, arguments = where.sql(view.prefix)
    order = "sort_at DESC, arrival DESC" if newest_first else "sort_at, arrival"
    skip, take = f"${len(arguments) + 1}::bigint", f"${len(arguments) + 2}::bigint"
    rows = await view.connection.fetch(
        f"""
        SELECT (
            SELECT state FROM message WHERE {where.column} = chosen.value AND stage = chosen.stage
            AND sort_at = chosen.sort_at AND arrival = chosen.arrival LIMIT 1
        ) FROM (
            SELECT * FROM {_ASKED}, LATERAL (
                SELECT sort_at, arrival FROM message WHERE {condition}
                ORDER BY {order} LIMIT {skip} + {take}
            ) found ORDER BY {order} OFFSET {skip} LIMIT {take}
        ) chosen ORDER BY {order}
        """,
        *arguments,
        offset,
        limit,
    )
    return [MESSAGES.decode(row[0]) for row in rows]


async def _each(view: Snapshot[Any], where: Where, columns: str, outer: str) -> list[Any]:
    condition, arguments = where.sql(view.prefix)
    found = f"{_ASKED}, LATERAL (SELECT {columns} FROM message WHERE {condition} OFFSET 0) found"
    return await view.connection.fetch(outer.format(found), *arguments)


async def count(view: Snapshot[Any], where: Where) -> int:
    return int((await _each(view, where, "1", "SELECT count(*) FROM {}"))[0][0])


async def arrivals_in_lines(view: Snapshot[Any], where: Where, lines: Sequence[str]) -> set[int]:
    wanted = {view.prefix + line for line in lines}
    rows = await _each(view, where, "arrival, line_key", "SELECT arrival, line_key FROM {}")
    return {arrival for arrival, line in rows if line in wanted}


async def keys_by_arrival(view: Snapshot[Any], where: Where) -> list[str]:
    rows = await _each(
        view, where, "key, arrival", "SELECT array_agg(key ORDER BY arrival) FROM {}"
    )
    return list(rows[0][0] or ())


async def by_keys(view: Snapshot[Any], row_keys: Sequence[str]) -> list[Message]:
    rows = await view.connection.fetch(
        "SELECT (SELECT state FROM message WHERE key = asked.key)"
        " FROM unnest($1::text[]) WITH ORDINALITY asked(key, n) ORDER BY n",
        row_keys,
    )
    return [MESSAGES.decode(row[0]) for row in rows]


async def sent_by_hour(
    view: Snapshot[Any], lists: Sequence[str], since: datetime
) -> dict[datetime, int]:
    rows = await view.connection.fetch(
        """
        SELECT hour, sum(sent)::bigint FROM unnest($1::text[]) asked(value), LATERAL (
            SELECT date_bin('1 hour', sort_at, $2) AS hour, count(*) AS sent FROM message
            WHERE list_key = asked.value AND stage = 'sent' AND sort_at >= $2 GROUP BY 1
        ) found GROUP BY 1
        """,
        [view.prefix + key for key in lists],
        since,
    )
    return {row[0]: row[1] for row in rows}


async def places_in_lines(
    view: Snapshot[Any], lines: Sequence[tuple[str, datetime, int]], most: int
) -> list[list[bytes]]:
    """The first places of each (line, lower bound). Lines are numbered from 0, as given."""
    rows = await view.connection.fetch(
        """
        SELECT (
            SELECT string_agg(timestamptz_send(ready_at) || int8send(arrival), int4send(n::int - 1))
                || int4send(n::int - 1)
            FROM (
                SELECT ready_at, arrival FROM message
                WHERE line_key = asked.line AND (ready_at, arrival) >= (asked.at, asked.number)
                ORDER BY ready_at, arrival LIMIT $4
            ) places
        ) FROM unnest($1::text[], $2::timestamptz[], $3::bigint[])
            WITH ORDINALITY asked(line, at, number, n) ORDER BY n
        """,
        [view.prefix + line[0] for line in lines],
        [line[1] for line in lines],
        [line[2] for line in lines],
        most,
    )
    size, packs = _PLACE.size, (row[0] or b"" for row in rows)
    return [[pack[at : at + size] for at in range(0, len(pack), size)] for pack in packs]


async def at_places(
    view: Snapshot[Any], lines: Sequence[str], places: Sequence[bytes]
) -> list[Message]:
    unpacked = list(map(_PLACE.unpack, places))
    rows = await view.connection.fetch(
        """
        SELECT (
            SELECT state FROM message
            WHERE line_key = asked.line AND ready_at = asked.at AND arrival = asked.number LIMIT 1
        ) FROM unnest($1::text[], $2::timestamptz[], $3::bigint[])
            WITH ORDINALITY asked(line, at, number, n) ORDER BY n
        """,
        [view.prefix + lines[line] for _, _, line in unpacked],
        [_EPOCH + timedelta(microseconds=ready) for ready, _, _ in unpacked],
        [arrival for _, arrival, _ in unpacked],
    )
    return [MESSAGES.decode(row[0]) for row in rows]


async def history(view: Snapshot[Any], message: Message) -> list[log.Recorded]:
    """Everything in the message's transactions that has its id as the subject."""
    rows = await view.connection.fetch(
        "SELECT events FROM log WHERE position = ANY($1::bigint[]) ORDER BY position",
        list(message.positions),
    )
    subject = b'"subject":' + encode(message.id)
    lines = (line for row in rows for line in row[0].split(b"\n") if subject in line)
    return [event for event in log.read_lines(b"\n".join(lines)) if event.subject == message.id]
