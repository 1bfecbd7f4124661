"""The table `checkpoint`: the projections as they were where a tenant's log now begins.

Retention folds the oldest events into it and deletes them. A replay starts from it.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from recado.domain.tenants.retention import ended_at
from recado.store import batch
from recado.store.applying import Calls
from recado.store.database import Connection
from recado.store.loading import NO_LIMIT
from recado.store.session import Session
from recado.store.tables import PROJECTIONS, Table

Row = tuple[Table[Any], str]
Whole = tuple[Table[Any], str, Any]
_TABLES = {table.name: table for table in PROJECTIONS}
_ROWS_PER_READ = 500

_READ = """
    SELECT name, id, state FROM unnest($2::text[], $3::text[]) asked(name, id), LATERAL (
        SELECT state FROM checkpoint WHERE tenant = $1 AND name = asked.name AND id = asked.id
        OFFSET 0
    ) found
"""
_ALL = "SELECT name, id, state FROM checkpoint WHERE tenant = $1"
_ENDED = """
    SELECT name, id, state FROM checkpoint WHERE tenant = $1 AND ended_at < $2
    ORDER BY ended_at LIMIT $3
"""
_PUT_OFF = "UPDATE checkpoint SET ended_at = now() WHERE tenant = $1 AND name = $2 AND id = $3"
_DELETE = "DELETE FROM checkpoint WHERE tenant = $1 AND name = $2 AND id = $3"
# A message keeps its folded lines, so its history stays whole for as long as it is kept.
_SAVE = """
    INSERT INTO checkpoint AS old (tenant, name, id, state, ended_at, history)
    SELECT $1, * FROM unnest($2::text[], $3::text[], $4::bytea[], $5::timestamptz[], $6::bytea[])
    ON CONFLICT (tenant, name, id) DO UPDATE SET state = excluded.state,
        ended_at = excluded.ended_at, history = old.history || excluded.history
"""


async def perform(connection: Connection, session: Session, calls: Calls) -> None:
    """Runs use cases on the checkpoint's rows, which they get without their contents."""
    left: Calls | None = calls
    while left and (left := batch.advance(session, left, NO_LIMIT)):
        wanted = [(table, id) for table, ids in session.wanted_rows.items() for id in ids]
        session.wanted_rows.clear()
        for table, row_id in wanted:
            session.stored[table].setdefault(row_id, None)
        keys = [table.name for table, _ in wanted], [row_id for _, row_id in wanted]
        for table, id, state in _decoded(await connection.fetch(_READ, session.tenant_id, *keys)):
            session.stored[table][id] = state
    batch.raise_first_error(calls)


async def save(connection: Connection, session: Session, history: Mapping[str, bytes]) -> None:
    """`history` has the lines to add, by message."""
    rows = [
        (
            *(table.name, row_id, table.codec.encode(state), ended_at(state)),
            history.get(row_id, b"") if table.name == "message" else b"",
        )
        for table, changed in session.changed.items()
        for row_id, state in changed.items()
    ]
    if rows:
        await connection.execute(_SAVE, session.tenant_id, *zip(*rows, strict=True))


async def ended_before(
    connection: Connection, tenant: str, cutoff: datetime, most: int
) -> list[Whole]:
    return _decoded(await connection.fetch(_ENDED, tenant, cutoff, most))


async def put_off(connection: Connection, tenant: str, rows: Sequence[Row]) -> None:
    """They count as having ended now, until a later fold says when they did."""
    await connection.executemany(_PUT_OFF, [(tenant, table.name, id) for table, id in rows])


async def delete(connection: Connection, tenant: str, rows: Sequence[Row]) -> None:
    await connection.executemany(_DELETE, [(tenant, table.name, id) for table, id in rows])


async def all_rows(connection: Connection, tenant: str) -> AsyncIterator[list[Whole]]:
    cursor = await connection.cursor(_ALL, tenant)
    while rows := await cursor.fetch(_ROWS_PER_READ):
        yield _decoded(rows)


def _decoded(rows: Sequence[Any]) -> list[Whole]:
    return [(_TABLES[name], id, _TABLES[name].decode(state)) for name, id, state in rows]
