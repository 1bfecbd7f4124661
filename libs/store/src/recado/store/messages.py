"""Reads of many messages: pages, lists with no pages, and histories."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from recado.store import log
from recado.store.codec import encode
from recado.store.portions import first_values
from recado.store.snapshot import Snapshot

# The first test is several times quicker than parsing the JSON, and passes over most rows.
HAS_NUMBER_PART = (
    "CASE WHEN strpos(state, {0}) = 0 THEN false"
    " ELSE strpos(split_part(state::json ->> 'address', '@', 1), {0}) > 0 END"
)
STAGES = ("open", "sent", "failed", "cancelled")
# How many keys of a list with no pages are held at a time.
KEYS_PER_SLAB = 20_000


class Where(Struct, frozen=True):
    """Messages found by one index, and then narrowed by the other fields."""

    column: Literal["list_key", "group_key", "contact_key"]
    values: Sequence[str]
    stages: Sequence[str]
    lists: Sequence[str] | None = None
    group: str | None = None
    status: str | None = None
    number_part: str | None = None
    lines: Sequence[str] | None = None
    arrival: int | None = None
    other_than_arrival: int | None = None

    def sql(self, prefix: str) -> tuple[str, list[Any]]:
        """The condition on a row of `asked(value)` and `staged(stage)`, and its arguments."""
        arguments: list[Any] = [[prefix + value for value in self.values], list(self.stages)]
        found = f"{self.column} = asked.value AND stage = staged.stage"
        return found + self._narrowing(prefix, arguments), arguments

    def test(self, prefix: str, arguments: list[Any]) -> str:
        """The condition on an open message that was found in another way. It adds its arguments."""
        arguments.append([prefix + value for value in self.values])
        return f"{self.column} = ANY(${len(arguments)}::text[])" + self._narrowing(
            prefix, arguments
        )

    def _narrowing(self, prefix: str, arguments: list[Any]) -> str:
        condition = ""
        # Appending '' or adding 0 keeps the planner to the one index.
        for test, value in (
            ("list_key || '' = ANY({}::text[])", self.lists and [prefix + k for k in self.lists]),
            ("group_key || '' = {}", self.group and prefix + self.group),
            ("arrival + 0 = {}", self.arrival),
            ("arrival <> {}", self.other_than_arrival),
            # Written so, the lines are hashed once, and there may be thousands.
            (
                "(line_key IN (SELECT unnest({}::text[]))) IS TRUE",
                self.lines and [prefix + line for line in self.lines],
            ),
            ("coalesce(state::json ->> 'status', 'pending') = {}", self.status),
            (HAS_NUMBER_PART, self.number_part),
        ):
            if value is not None:
                arguments.append(value)
                condition += " AND " + test.format(f"${len(arguments)}")
        return condition


_ASKED = "unnest($1::text[]) asked(value), unnest($2::text[]) staged(stage)"


async def _keys_in_order(
    view: Snapshot[Any],
    where: Where,
    order: str,
    span: tuple[int, int],
    after: Sequence[object] = (),
) -> list[Any]:
    """Each as its key, time and arrival. `after` has the values of `order` to go on behind."""
    condition, arguments = where.sql(view.prefix)
    if after:
        marks = (f"${n}" for n, _ in enumerate(after, len(arguments) + 1))
        condition += f" AND ({order}) > ({', '.join(marks)})"
        arguments += after
    skip, take = f"${len(arguments) + 1}::bigint", f"${len(arguments) + 2}::bigint"
    return await view.connection.fetch(
        f"""
        SELECT (
            SELECT key FROM message WHERE {where.column} = chosen.value AND stage = chosen.stage
            AND sort_at = chosen.sort_at AND arrival = chosen.arrival LIMIT 1
        ), sort_at, arrival FROM (
            SELECT * FROM {_ASKED}, LATERAL (
                SELECT sort_at, arrival FROM message WHERE {condition}
                ORDER BY {order} LIMIT {skip} + {take}
            ) found ORDER BY {order} OFFSET {skip} LIMIT {take}
        ) chosen ORDER BY {order}
        """,
        *arguments,
        *span,
    )


async def page(
    view: Snapshot[Any], where: Where, offset: int, limit: int, *, newest_first: bool = False
) -> list[str]:
    """The messages' keys."""
    order = "sort_at DESC, arrival DESC" if newest_first else "sort_at, arrival"
    return [row[0] for row in await _keys_in_order(view, where, order, (offset, limit))]


async def slab(
    view: Snapshot[Any], where: Where, after: Sequence[object], *, by_arrival: bool
) -> tuple[list[str], Sequence[object] | None]:
    """The next keys of a list with no pages, and the `after` of those that follow, if any may."""
    order = "arrival" if by_arrival else "sort_at, arrival"
    rows = await _keys_in_order(view, where, order, (0, KEYS_PER_SLAB), after)
    following = rows[-1][2 if by_arrival else 1 :] if len(rows) == KEYS_PER_SLAB else None
    return [row[0] for row in rows], following


async def count(view: Snapshot[Any], where: Where) -> int:
    condition, arguments = where.sql(view.prefix)
    found = f"{_ASKED}, LATERAL (SELECT FROM message WHERE {condition} OFFSET 0) found"
    return int(await view.connection.fetchval(f"SELECT count(*) FROM {found}", *arguments))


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


async def history(
    view: Snapshot[Any], message_id: str, positions: Sequence[int]
) -> tuple[list[log.Recorded], Sequence[int]]:
    """A portion of the events that have this id as their subject, and the positions left."""
    rows = await first_values(
        view, "SELECT events FROM log WHERE position = asked.key", "bigint", positions
    )
    subject = b'"subject":' + encode(message_id)
    lines = (line for events in rows for line in events.split(b"\n") if subject in line)
    found = [event for event in log.read_lines(b"\n".join(lines)) if event.subject == message_id]
    return found, positions[len(rows) :]
