"""Writes a batch's events, outbox rows, projections and frames, in one statement."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

from recado.store import log
from recado.store.codec import encode_lines
from recado.store.columns import pack, unpacking
from recado.store.database import Connection
from recado.store.session import Session
from recado.store.tables import Table

_APPEND = """
    logged AS (
        INSERT INTO log (position, tenant, events)
        SELECT * FROM unnest({}::bigint[], {}::text[], {}::bytea[]) RETURNING position, tenant
    ),
    queued AS (INSERT INTO outbox (position, tenant) SELECT * FROM logged)
"""
# The tenant's lock is what keeps a room's numbers free of gaps and repeats.
_NUMBER_FRAMES = """
    framed AS (
        INSERT INTO frame (room, last_seq, frames)
        SELECT new.room, new.size::int + coalesce(
            (SELECT last_seq FROM frame WHERE room = new.room ORDER BY last_seq DESC LIMIT 1), 0
        ), new.frames
        FROM unnest({}::text[], {}::text[], {}::bytea[]) new(room, size, frames)
    )
"""


async def write(connection: Connection, sessions: Sequence[Session]) -> int:
    """Returns the size of the rows and events."""
    states: defaultdict[Table[Any], list[Any]] = defaultdict(list)
    rows: defaultdict[Table[Any], list[tuple[Any, ...]]] = defaultdict(list)
    commits, rooms = [], []
    for session in sessions:
        prefix, now = session.prefix, session.now
        for table, changed in session.changed.items():
            if changed:
                index = table.index
                states[table] += changed.values()
                rows[table] += [
                    (prefix + row_id, *index(prefix, state, now))
                    for row_id, state in changed.items()
                ]
        if session.entries:
            commits.append((session.position, session.tenant_id, log.encode_entries(session)))
        by_user = defaultdict(list)
        for user, frame in session.frames:
            by_user[user].append(frame)
        rooms += [(prefix + user, str(len(its)), b"\n".join(its)) for user, its in by_user.items()]

    tables = sorted(rows, key=lambda table: table.name)
    arguments: list[Any] = []
    for table in tables:
        arguments += [encode_lines(states[table])[:-1].decode(), *pack(rows[table])]
    size = sum(map(len, arguments)) + sum(len(events) for _, _, events in commits)
    arguments += [*zip(*commits, strict=True), *zip(*rooms, strict=True)]
    if arguments:
        await connection.execute(_statement(tuple(tables), bool(commits), bool(rooms)), *arguments)
    return size


@cache
def _statement(tables: tuple[Table[Any], ...], has_events: bool, has_frames: bool) -> str:
    parameters = (f"${n}" for n in count(1))
    parts = []
    for table in tables:
        states = f"string_to_table({next(parameters)}, E'\\n')"
        indexed = [name for name in table.columns if name != "state"]
        source = (
            f"SELECT {', '.join(f'{name}::{kind}' for name, kind in table.columns.items())}"
            f" FROM ROWS FROM ({states}, {unpacking(parameters, len(indexed))})"
            f" new(state, {', '.join(indexed)})"
        )
        parts.append(f"put_{table.name} AS ({upsert(table, source)})")
    for part, present in ((_APPEND, has_events), (_NUMBER_FRAMES, has_frames)):
        if present:
            parts.append(part.format(*(next(parameters) for _ in range(3))))
    return f"WITH {', '.join(parts)} SELECT"


def upsert(table: Table[Any], source: str) -> str:
    updates = ", ".join(f"{name} = excluded.{name}" for name in table.columns if name != "key")
    return (
        f"INSERT INTO {table.name} ({', '.join(table.columns)}) {source}"
        f" ON CONFLICT (key) DO UPDATE SET {updates}"
    )
