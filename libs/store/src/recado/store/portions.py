"""Reads many rows a portion at a time, since a hundred rows may be a few KiB or many MiB."""

from collections.abc import Sequence
from typing import Any, TypeVar

from recado.contracts.limits import KIB
from recado.store.snapshot import Snapshot
from recado.store.tables import WHOLE_BYTES, Table

T = TypeVar("T")

# A portion ends with the row that takes it past this size.
PORTION_BYTES = 256 * KIB
PORTION_ROWS = 500


async def first_values(
    view: Snapshot[Any], lookup: str, row_keys: Sequence[int], *more: object
) -> list[Any]:
    """What `lookup` finds for the first of these, each as `asked.key`, as far as a portion goes."""
    rows = await view.connection.fetch(
        f"""
        SELECT value FROM (
            SELECT n, value, sum(size) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING) - size AS before
            FROM unnest($1::bigint[]) WITH ORDINALITY asked(key, n),
                LATERAL (SELECT ({lookup}) OFFSET 0) found(value),
                coalesce(octet_length(value), 0) size
        ) sized WHERE before < {PORTION_BYTES} ORDER BY n
        """,
        row_keys[:PORTION_ROWS],
        *more,
    )
    return [row[0] for row in rows]


async def first_rows(
    view: Snapshot[Any], table: Table[T], row_ids: Sequence[str | None]
) -> list[T | None]:
    """The first of these rows, as far as a portion goes."""
    rows = await view.connection.fetch(
        f"""
        SELECT state, content, shared_text FROM (
            SELECT *, sum(size) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING) - size AS before
            FROM unnest($2::text[]) WITH ORDINALITY asked(id, n) LEFT JOIN LATERAL (
                SELECT {table.whole} FROM {table.name} WHERE tenant = $1 AND id = asked.id OFFSET 0
            ) found ON true, LATERAL (SELECT {WHOLE_BYTES}) sized(size)
        ) sized WHERE before < {PORTION_BYTES} ORDER BY n
        """,
        view.tenant,
        row_ids[:PORTION_ROWS],
    )
    return [row[0] and table.decode(*row) for row in rows]
