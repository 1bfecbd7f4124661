"""Loads everything that a batch's sessions lack, in one statement."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from typing import Any

from recado.contracts.limits import KIB
from recado.domain.tenants.tenant import Installation
from recado.store.columns import pack, unpacking
from recado.store.database import Connection, Unavailable
from recado.store.lookups import Key, Lookup, Range, SortKey
from recado.store.recovery import IS_CHECKED, IS_UNREAD
from recado.store.session import START, Selection, Session
from recado.store.tables import WHOLE_BYTES, Table

Asked = tuple[Session, Key, SortKey, int]
Found = tuple[bytes | None, str | None, str | None]

NO_LIMIT = 1 << 62
# A chunk ends with the row that takes it past this size.
CHUNK_BYTES = 256 * KIB
_INSTALLATION = -1
_VARIABLE = re.compile(r"(?<!:):(\w+)")


def padded(key: Key) -> Key:
    """A key's values travel as the columns `a`, `b` and `c`."""
    return key + (None,) * (3 - len(key))


class TooHeavy(Exception):
    """The work is too much for one transaction. Each session's `weight` says whose it is."""


async def load(connection: Connection, sessions: Sequence[Session], room: int = NO_LIMIT) -> None:
    """Raises `TooHeavy`, having read only their sizes, if the rows come to over `room` bytes."""
    rows: defaultdict[Table[Any], list[tuple[Session, str]]] = defaultdict(list)
    asked: defaultdict[Lookup, list[Asked]] = defaultdict(list)
    for session in sessions:
        for table, row_ids in session.wanted_rows.items():
            for row_id in row_ids:
                session.stored[table].setdefault(row_id, None)
                rows[table].append((session, row_id))
        for (its_range, key), (since, most) in session.wanted_selections.items():
            asked[its_range].append((session, key, since, most))
        for lookup, key in session.wanted_answers:
            asked[lookup].append((session, key, START, 0))
        session.wanted_rows.clear()
        session.wanted_selections.clear()
        session.wanted_answers.clear()

    # The statement has a part for each table, and then one for each lookup.
    tables = sorted(rows, key=lambda table: table.name)
    lookups = sorted(asked, key=lambda lookup: lookup.sql)
    askers: list[Sequence[tuple[Any, ...]]] = [*map(rows.__getitem__, tables)]
    askers += map(asked.__getitem__, lookups)
    arguments: list[Any] = [room]
    for table in tables:
        arguments += zip(*((it.tenant_id, row_id) for it, row_id in rows[table]), strict=True)
    for lookup in lookups:
        arguments += pack(
            (session.tenant_id, *padded(key), *since, most)
            for session, key, since, most in asked[lookup]
        )
    records = await connection.fetch(statement(tuple(tables), tuple(lookups)), *arguments)

    if all(record[0] != _INSTALLATION for record in records):
        # A restore makes new tables, which look empty to a transaction that began before it.
        raise Unavailable("it was restored during this read")
    for part, number, size, *_ in records:
        if part != _INSTALLATION:
            askers[part][number - 1][0].weight += size
    if records[0]["is_too_much"]:
        raise TooHeavy

    found: list[list[list[Found]]] = [[[] for _ in asked[lookup]] for lookup in lookups]
    for part, number, _, _, state, content, shared_text in records:
        if part == _INSTALLATION:
            installation = _installation(state, content, shared_text)
        elif part < len(tables):
            session, row_id = askers[part][number - 1]
            session.stored[tables[part]][row_id] = tables[part].decode(state, content, shared_text)
        else:
            found[part - len(tables)][number - 1].append((state, content, shared_text))
    for lookup, answers in zip(lookups, found, strict=True):
        _hand_out(lookup, zip(asked[lookup], answers, strict=True))
    for session in sessions:
        session.installation = session.installation or installation


def _installation(contact_key: bytes, flags: str, first_seq: str) -> Installation:
    held, is_checked, awaits_operator, is_unread = (flag == "t" for flag in flags)
    return Installation(contact_key, held, is_checked, awaits_operator, is_unread, int(first_seq))


def _hand_out(lookup: Lookup, answers: Iterable[tuple[Asked, list[Found]]]) -> None:
    for (session, key, since, most), records in answers:
        if not isinstance(lookup, Range):
            session.answers[lookup, key] = [text or "" for _, text, _ in records]
            continue
        whole = (lookup.table.decode(state, *rest) for state, *rest in records if state)
        found = {lookup.id_of(row): row for row in whole}
        session.stored[lookup.table] |= found
        more_follow = len(records) == most or len(found) < len(records)
        last = max(map(lookup.sort_key_of, found.values())) if more_follow else None
        session.selections[lookup, key] = Selection(since, most, list(found), last)


@cache
def statement(tables: tuple[Table[Any], ...], lookups: tuple[Lookup, ...]) -> str:
    """`OFFSET 0` keeps the planner from turning a lookup for each key into a join of tables."""
    parameters = (f"${n}" for n in count(2))
    parts = [
        f"SELECT {_INSTALLATION}, 0::bigint, contact_key,"
        f" concat(held_by_operator, {IS_CHECKED}, awaits_operator, {IS_UNREAD}),"
        " first_seq::text"
        " FROM installation WHERE is_the_only_row"
    ]
    parts += [
        f"""
        SELECT {part}, q.n, found.*
        FROM unnest({next(parameters)}::text[], {next(parameters)}::text[])
            WITH ORDINALITY q(tenant, id, n), LATERAL (
            SELECT {table.whole} FROM {table.name} WHERE tenant = q.tenant AND id = q.id OFFSET 0
        ) found
        """
        for part, table in enumerate(tables)
    ]
    parts += [
        f"""
        SELECT {part}, q.n, found.* FROM (
            SELECT tenant, a, b, c, at::timestamptz, number::bigint, most::int, n
            FROM ROWS FROM ({unpacking(parameters, 7)})
                WITH ORDINALITY asked(tenant, a, b, c, at, number, most, n) OFFSET 0
        ) q, LATERAL ({_subquery(lookup)} OFFSET 0) found
        """
        for part, lookup in enumerate(lookups, len(tables))
    ]
    return f"""
        SELECT part, n, size, total > $1 AS is_too_much, CASE WHEN total <= $1 THEN state END,
               CASE WHEN total <= $1 THEN content END, CASE WHEN total <= $1 THEN shared_text END
        FROM (
            SELECT *, {WHOLE_BYTES} AS size, sum({WHOLE_BYTES}) OVER () AS total
            FROM ({" UNION ALL ".join(parts)}) wanted(part, n, state, content, shared_text)
        ) sized
    """


def _subquery(lookup: Lookup) -> str:
    """The lookup for one row `q`, with the three columns of `Table.whole`."""
    columns = {"tenant": "tenant", "since": "at", "arrival": "number", "most": "most"}
    own = [name for name in dict.fromkeys(_VARIABLE.findall(lookup.sql)) if name not in columns]
    columns |= zip(own, "abc", strict=False)
    sql = _VARIABLE.sub(lambda found: f"q.{columns[found[1]]}", lookup.sql)
    if not isinstance(lookup, Range):
        return f"SELECT NULL::bytea, answer::text, NULL::text FROM ({sql}) answers(answer)"
    rows = f"{lookup.table.whole} FROM ({sql}) {lookup.table.name}"
    if (order := lookup.chunked_by) is None:
        return f"SELECT {rows}"
    # The rows beyond a chunk's size come as nulls, which says that more follow.
    return f"""
        SELECT CASE WHEN fits THEN state END, CASE WHEN fits THEN content END,
               CASE WHEN fits THEN shared_text END
        FROM (
            SELECT *, sum(size) OVER (ORDER BY {order} ROWS UNBOUNDED PRECEDING) - size
                < {CHUNK_BYTES} AS fits
            FROM (SELECT {order}, {rows} OFFSET 0) whole, LATERAL (SELECT {WHOLE_BYTES}) sized(size)
        ) chunk
    """
