"""Writes a batch's events, contents, outbox rows, projections and frames, in one statement."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

from recado.domain.stored import replace
from recado.store import contents, log, outbox
from recado.store.codec import encode
from recado.store.columns import pack, unpacking
from recado.store.database import Connection
from recado.store.session import Frame, Session
from recado.store.tables import Table

# Each takes an array for each of its columns.
_LOG = """
    INSERT INTO log (tenant, position, last_position, at, line_count, types, lines)
    SELECT tenant, position, last_position, at, line_count, types::text[], lines FROM unnest(
        {}::text[], {}::bigint[], {}::bigint[], {}::timestamptz[], {}::int[], {}::text[],
        {}::bytea[]
    ) new(tenant, position, last_position, at, line_count, types, lines)
"""
_CONTENTS = """
    INSERT INTO content (id, tenant, message_id, contact, data)
    SELECT * FROM unnest({}::bigint[], {}::text[], {}::text[], {}::text[], {}::text[])
"""
_OUTBOX = """
    INSERT INTO outbox (position, tenant, contents, events)
    SELECT position, tenant, contents::bigint[], events
    FROM unnest({}::bigint[], {}::text[], {}::text[], {}::bytea[])
        new(position, tenant, contents, events)
"""
# The tenant's lock is what keeps a room's numbers free of repeats. Only a recovery leaves a gap.
_FRAMES = """
    INSERT INTO frame (tenant, user_id, last_seq, frames, message_ids)
    SELECT new.tenant, new.user_id, new.size + greatest((
        SELECT last_seq FROM frame WHERE tenant = new.tenant AND user_id = new.user_id
        ORDER BY last_seq DESC LIMIT 1
    ), (SELECT first_seq FROM installation WHERE is_the_only_row)), new.frames,
    nullif(ARRAY(SELECT json_array_elements_text(new.ids::json)), ARRAY[]::text[])
    FROM unnest({}::text[], {}::text[], {}::int[], {}::bytea[], {}::text[])
        new(tenant, user_id, size, frames, ids)
"""


async def write(connection: Connection, sessions: Sequence[Session]) -> int:
    """Returns the size of what it wrote."""
    states: defaultdict[Table[Any], list[bytes]] = defaultdict(list)
    rows: defaultdict[Table[Any], list[tuple[Any, ...]]] = defaultdict(list)
    added: dict[str, list[tuple[Any, ...]]] = {_LOG: [], _CONTENTS: [], _OUTBOX: [], _FRAMES: []}
    for session in sessions:
        tenant, now, entries = session.tenant_id, session.now, session.entries
        for table, changed in session.changed.items():
            if changed:
                index, stored = table.index, session.stored[table]
                states[table] += [
                    table.codec.encode(_with_unknown_fields(state, stored.get(id)))
                    for id, state in changed.items()
                ]
                rows[table] += [(tenant, id, *index(state, now)) for id, state in changed.items()]
        if entries:
            added[_LOG] += [(tenant, *row) for row in log.rows_of(entries)]
            added[_CONTENTS] += contents.new_rows(tenant, entries)
            if session.publishes:
                added[_OUTBOX].append((session.position, tenant, *outbox.row_of(session)))
        added[_FRAMES] += _rooms(tenant, session.frames)

    tables = sorted(rows, key=lambda table: table.name)
    additions = tuple(sql for sql, its_rows in added.items() if its_rows)
    arguments: list[Any] = []
    size = sum(len(row[-1]) for sql in (_LOG, _CONTENTS, _OUTBOX) for row in added[sql])
    for table in tables:
        columns = pack(rows[table])
        arguments += [states[table], *columns]
        size += sum(map(len, states[table])) + sum(map(len, columns))
    for sql in additions:
        arguments += zip(*added[sql], strict=True)
    if arguments:
        await connection.execute(_statement(tuple(tables), additions), *arguments)
    return size


def _with_unknown_fields(state: Any, before: Any) -> Any:
    """A state that was made anew keeps what a later release had added to its row."""
    unknown = getattr(before, "unknown", None)
    return state if unknown is None else replace(state, unknown=unknown)


def _rooms(tenant: str, frames: list[Frame]) -> Iterator[tuple[Any, ...]]:
    by_user = defaultdict(list)
    for frame in frames:
        by_user[frame.user].append(frame)
    for user, its in by_user.items():
        message_ids = encode([it.message_id for it in its if it.message_id]).decode()
        yield tenant, user, len(its), b"\n".join(it.data for it in its), message_ids


@cache
def _statement(tables: tuple[Table[Any], ...], additions: tuple[str, ...]) -> str:
    parameters = (f"${n}" for n in count(1))
    parts = []
    for table in tables:
        names, states = ", ".join(table.columns), f"unnest({next(parameters)}::bytea[])"
        changing = [name for name in table.columns if name not in ("tenant", "id")]
        parts.append(
            f"""
            INSERT INTO {table.name} ({names})
            SELECT {", ".join(f"{name}::{kind}" for name, kind in table.columns.items())}
            FROM ROWS FROM ({states}, {unpacking(parameters, len(table.columns) - 1)}) new({names})
            ON CONFLICT (tenant, id)
            DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in changing)}
            """
        )
    for sql in additions:
        parts.append(sql.format(*(next(parameters) for _ in range(sql.count("{}")))))
    return f"WITH {', '.join(f'part{n} AS ({sql})' for n, sql in enumerate(parts))} SELECT"
