"""A tenant's events in the order of their commits, as CloudEvents. The feed and webhooks read it.

That is the log's order, except that a campaign's rows come where their campaign was committed.
Events are rendered as they are read, so there is no copy for an erasure to miss.
"""

import heapq
import struct
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple, Self

from msgspec import Struct

from recado.contracts.limits import KIB
from recado.store import contents, log, published
from recado.store.codec import Unreadable, fill
from recado.store.database import Connection
from recado.store.log import Recorded
from recado.store.session import Entry

_PACKED = struct.Struct(">qqi")
# Of the log as it is stored, where it may be deflated to a sixth.
_LOG_BYTES = 512 * KIB
# Many asks may want the same row, as the retries of one burst do.
_ROWS_KEPT_OPEN = 32
_SMALL_CONTENT_BYTES = KIB
# What a CloudEvent takes besides its contents.
_EVENT_BYTES = 500


class Place(NamedTuple):
    """Where an event stands, or a reader goes on: a commit, a transaction, and a turn in it."""

    commit: int
    position: int
    number: int = 0

    @property
    def packed(self) -> bytes:
        """These bytes sort as the places do."""
        return _PACKED.pack(*self)

    @classmethod
    def of(cls, packed: bytes) -> Self:
        return cls(*_PACKED.unpack(packed))


START = Place(0, 0)


class Ask(Struct, frozen=True):
    """A page ends with the event that takes it past `most_bytes`."""

    tenant: str
    since: Place
    most: int
    most_bytes: int
    types: frozenset[str] | None = None


class Event(Struct, frozen=True, gc=False):
    place: Place
    id: str
    type: str
    subject: str
    time: datetime
    body: bytes


class Page(Struct):
    events: list[Event]
    next: Place
    more: bool
    # Retention has deleted what was asked for, and `next` is the first place that is kept.
    is_expired: bool = False
    # A later release wrote the event at `next`, and only that release can show it.
    is_blocked: bool = False


_MATCHES = "(q.types IS NULL OR types && q.types::text[])"
# The rows in the log's own order and those committed late are two runs. Each has enough rows for a
# page, and then one without its lines, which says how far the run is known. A row that is asked for
# by type may have only one such event, and the first row may have none that is new.
_ROWS = f"""
    SELECT n, start.place, (
        SELECT last_position FROM log WHERE tenant = q.tenant ORDER BY position DESC LIMIT 1
    ), found.*
    FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::int[], $5::text[])
        WITH ORDINALITY q(tenant, commit, position, most, types, n)
    LEFT JOIN LATERAL (SELECT place FROM log_start WHERE tenant = q.tenant OFFSET 0) start ON true
    LEFT JOIN LATERAL (
        SELECT committed_with, position, CASE WHEN
            sum(counted) OVER earlier - first_value(counted) OVER earlier >= q.most
            OR sum(octet_length(lines)) OVER earlier >= {_LOG_BYTES}
        THEN NULL ELSE lines END FROM (
            SELECT *, CASE WHEN q.types IS NULL THEN line_count ELSE 1 END AS counted FROM ((
                SELECT * FROM log WHERE tenant = q.tenant AND position >= coalesce((
                    SELECT position FROM log WHERE tenant = q.tenant AND position <= q.commit
                    ORDER BY position DESC LIMIT 1
                ), 0) AND last_position >= q.commit AND committed_with IS NULL AND {_MATCHES}
                ORDER BY position LIMIT q.most + 2
            ) UNION ALL (
                SELECT * FROM log WHERE tenant = q.tenant AND committed_with IS NOT NULL
                AND (committed_with, position) >= (q.commit, q.position) AND {_MATCHES}
                ORDER BY committed_with, position LIMIT q.most + 2
            )) runs
        ) counted WINDOW earlier AS (
            PARTITION BY committed_with IS NULL ORDER BY committed_with, position
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    ) found ON true ORDER BY n, committed_with, found.position
"""
_CONTENTS = """
    SELECT id, octet_length(data), CASE WHEN octet_length(data) <= $2 THEN data END
    FROM content WHERE id = ANY($1::bigint[])
"""
_START = "SELECT place FROM log_start WHERE tenant = $1"
_MOVE_START = """
    INSERT INTO log_start AS old (tenant, place) VALUES ($1, $2)
    ON CONFLICT (tenant) DO UPDATE SET place = greatest(old.place, $2)
"""
_LAST_ROW_BEFORE = """
    SELECT last_position, lines FROM log WHERE tenant = $1 AND (at < $2) IS TRUE
    AND committed_with IS NULL ORDER BY position DESC LIMIT 1
"""


def place_after(position: int, committed_with: int | None = None) -> Place:
    """The first place that follows a transaction."""
    return Place(position + 1, 0) if committed_with is None else Place(committed_with, position + 1)


async def move_start(connection: Connection, tenant: str, first_kept: Place) -> None:
    await connection.execute(_MOVE_START, tenant, first_kept.packed)


async def first_place(connection: Connection, tenant: str, since: datetime | None) -> Place:
    """Of the events that are kept, or of those among them from that time on."""
    start = Place.of(await connection.fetchval(_START, tenant) or START.packed)
    if since is None or not (row := await connection.fetchrow(_LAST_ROW_BEFORE, tenant, since)):
        return start
    later = (it.position for it in log.read_lines(log.lines_in(row[1])) if it.time >= since)
    return max(start, Place(next(later, row[0] + 1), 0))


async def read(connection: Connection, asks: Sequence[Ask]) -> list[Page]:
    """A page for each. The caller's transaction must see one snapshot."""
    asked = [
        (it.tenant, *it.since[:2], it.most, it.types and f"{{{','.join(it.types)}}}") for it in asks
    ]
    rows = await connection.fetch(_ROWS, *zip(*asked, strict=True))
    lines_of = lru_cache(_ROWS_KEPT_OPEN)(lambda row: log.read_lines(log.lines_in(row)))
    by_ask = groupby(rows, lambda row: row[0])
    found = [_find(asks[n - 1], list(its), lines_of) for n, its in by_ask]
    await _read_contents(connection, asks, found)
    for ask, (page, entries) in zip(asks, found, strict=True):
        bodies = published.lines_of(ask.tenant, (entry for _, entry in entries))
        page.events = [
            Event(place, it.id, log.NAMES[type(it.event)], it.subject, it.time, body)
            for (place, it), body in zip(entries, bodies, strict=True)
        ]
    return [page for page, _ in found]


_Found = tuple[Page, list[tuple[Place, Entry]]]
_LinesOf = Callable[[bytes], list[Recorded]]


def _find(ask: Ask, rows: list[Any], lines_of: _LinesOf) -> _Found:
    _, start, last_position, *_ = rows[0]
    if start is not None and ask.since < Place.of(start):
        return Page([], Place.of(start), more=True, is_expired=True), []
    stored = [tuple(row)[3:] for row in rows if row[4] is not None]
    unread = [Place(commit or position, position) for commit, position, it in stored if it is None]
    end = min(unread, default=max(ask.since, place_after(last_position or 0)))
    runs = (
        _events_in([it for it in stored if it[2] and (it[0] is not None) == is_late], ask, lines_of)
        for is_late in (False, True)
    )
    page, entries = Page([], end, more=bool(unread)), list[tuple[Place, Entry]]()
    for place, recorded in heapq.merge(*runs, key=lambda it: it[0]):
        if unread and place >= end:
            break
        if len(entries) == ask.most:
            return Page([], place, more=True), entries
        try:
            entries.append((place, recorded.entry()))
        except Unreadable:
            return Page([], place, more=True, is_blocked=True), entries
        page.next = max(page.next, place._replace(number=place.number + 1))
    return page, entries


def _events_in(
    rows: list[tuple[Any, ...]], ask: Ask, lines_of: _LinesOf
) -> Iterator[tuple[Place, Recorded]]:
    """A row is only inflated once its turn has come."""
    for commit, _, stored in rows:
        for position, its in groupby(lines_of(stored), lambda it: it.position):
            if (commit or position) >= ask.since.commit:
                for number, recorded in enumerate(its):
                    if ask.types is None or recorded.type in ask.types:
                        place = Place(commit or position, position, number)
                        if place >= ask.since:
                            yield place, recorded


async def _read_contents(connection: Connection, asks: Sequence[Ask], found: list[_Found]) -> None:
    """It ends each page where its texts become too long, before it reads the long ones."""
    named = [[contents.of_event(it.event) for _, it in entries] for _, entries in found]
    if not (ids := {it.id for of_page in named for its in of_page for it in its}):
        return
    known = {it[0]: it for it in await connection.fetch(_CONTENTS, ids, _SMALL_CONTENT_BYTES)}
    large = []
    for ask, (page, entries), of_page in zip(asks, found, named, strict=True):
        size = 0
        for count, its in enumerate(of_page):
            if size >= ask.most_bytes:
                page.next, page.more, page.is_blocked = entries[count][0], True, False
                del entries[count:]
                break
            size += _EVENT_BYTES
            for content in (it for it in its if it.id in known):
                _, its_size, data = known[content.id]
                size += its_size
                if data is None:
                    large.append(content)
                else:
                    fill(content, data)
    await contents.read_into(connection, large)
