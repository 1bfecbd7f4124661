"""A campaign's rejected rows with all their cells. Row 0 has the names of the list's columns."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from recado.contracts.lists import RejectedReason
from recado.domain.contacts.typed_numbers import digits_in, ending_of, may_be_typed_for
from recado.store.codec import encode
from recado.store.database import Connection, Reader

# Each may be as long as a list's longest row.
_BYTES_AT_ONCE = 512 * 1024
_ROWS_AT_ONCE = 1000
_INSERT = """
    INSERT INTO rejected_row (tenant, campaign_id, number, digits, data)
    SELECT $1, $2, * FROM unnest($3::int[], $4::text[], $5::text[])
"""
_NEXT = f"""
    SELECT data FROM (
        SELECT *, sum(octet_length(data)) OVER (ORDER BY number) - octet_length(data) AS before
        FROM (
            SELECT number, data FROM rejected_row WHERE tenant = $1 AND campaign_id = $2
            AND number > $3 ORDER BY number LIMIT {_ROWS_AT_ONCE}
        ) it
    ) sized WHERE before < {_BYTES_AT_ONCE} ORDER BY number
"""
_NAMES = "SELECT data FROM rejected_row WHERE tenant = $1 AND campaign_id = $2 AND number = 0"
_WITH_DIGITS = """
    SELECT campaign_id, data FROM rejected_row WHERE tenant = $1 AND strpos(digits, $2) > 0
"""
_DELETE = "DELETE FROM rejected_row WHERE tenant = $1 AND campaign_id = $2 AND number = $3"


class KeptRow(Struct, frozen=True, gc=False):
    """`number` is its whole cell, as it was typed."""

    row: int
    number: str
    reason: RejectedReason
    detail: str
    cells: list[str]


_decode = msgspec.json.Decoder(KeptRow).decode


async def add_names(
    connection: Connection, tenant: str, campaign_id: str, names: list[str]
) -> None:
    await connection.execute(_INSERT, tenant, campaign_id, [0], [None], [encode(names).decode()])


async def add(
    connection: Connection, tenant: str, campaign_id: str, rows: Sequence[KeptRow]
) -> int:
    """Returns the size of what it wrote."""
    data = [encode(it).decode() for it in rows]
    numbers, digits = [it.row for it in rows], [digits_in(it.number) for it in rows]
    await connection.execute(_INSERT, tenant, campaign_id, numbers, digits, data)
    return sum(map(len, data))


async def names(database: Reader, tenant: str, campaign_id: str) -> list[str] | None:
    found = await database.fetch(_NAMES, tenant, campaign_id)
    return msgspec.json.decode(found[0][0], type=list[str]) if found else None


async def following(database: Reader, tenant: str, campaign_id: str, row: int) -> list[KeptRow]:
    return [_decode(it[0]) for it in await database.fetch(_NEXT, tenant, campaign_id, row)]


async def ending_like(database: Reader, tenant: str, address: str) -> list[tuple[str, KeptRow]]:
    """Each with its campaign's id. Some may be other contacts'."""
    found: list[Any] = await database.fetch(_WITH_DIGITS, tenant, ending_of(address))
    return [(campaign_id, _decode(data)) for campaign_id, data in found]


async def erase(connection: Connection, tenant: str, address: str, country: str | None) -> None:
    found = await ending_like(connection, tenant, address)
    theirs = [
        (tenant, id, it.row) for id, it in found if may_be_typed_for(it.number, address, country)
    ]
    await connection.executemany(_DELETE, theirs)


async def erase_all(connection: Connection, tenant: str) -> None:
    await connection.execute("DELETE FROM rejected_row WHERE tenant = $1", tenant)


async def delete_of(connection: Connection, tenant: str, campaign_ids: Collection[str]) -> None:
    if campaign_ids:
        sql = "DELETE FROM rejected_row WHERE tenant = $1 AND campaign_id = ANY($2::text[])"
        await connection.execute(sql, tenant, list(campaign_ids))
