"""Moves a file into Postgres piece by piece, and keeps each tenant's total of stored bytes."""

import asyncio
import struct
from collections.abc import AsyncIterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import IO

from recado.contracts.limits import KIB
from recado.domain import quotas
from recado.domain.quotas import Quotas
from recado.store import keys
from recado.store.database import Connection

TRANSFER_SECONDS = 60
PIECE_BYTES = 256 * KIB

# The framing of COPY's binary format, which is the only way to send one value in pieces.
_BEGINNING = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_END = b"\xff\xff"
_NULL = struct.pack(">i", -1)
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)

Value = str | datetime | None


async def insert(
    connection: Connection, table: str, row: Mapping[str, Value], content: IO[bytes], size: int
) -> None:
    """Inserts a row whose column `content` is the file."""

    async def pieces() -> AsyncIterator[bytes]:
        fields = b"".join(map(_field, row.values()))
        yield _BEGINNING + struct.pack(">h", len(row) + 1) + fields + struct.pack(">i", size)
        while piece := await asyncio.to_thread(content.read, PIECE_BYTES):
            yield piece
        yield _END

    await connection.copy_to_table(
        table, source=pieces(), columns=[*row, "content"], format="binary"
    )


async def check_room(connection: Connection, tenant: str, size: int, most: Quotas) -> None:
    sql = "SELECT bytes FROM media_total WHERE key = $1"
    quotas.check_media(await connection.fetchval(sql, keys.part(tenant)) or 0, size, most)


async def count(connection: Connection, tenant: str, size: int, most: Quotas) -> None:
    """The last step before the commit, since the tenant's other files wait for its row."""
    total = await connection.fetchval(
        """
        INSERT INTO media_total AS known (key, bytes) VALUES ($1, $2)
        ON CONFLICT (key) DO UPDATE SET bytes = known.bytes + $2 RETURNING bytes
        """,
        keys.part(tenant),
        size,
    )
    if size > 0:
        quotas.check_media(total - size, size, most)


def _field(value: Value) -> bytes:
    if value is None:
        return _NULL
    if isinstance(value, datetime):
        return struct.pack(">iq", 8, (value - _EPOCH) // timedelta(microseconds=1))
    return struct.pack(">i", len(value.encode())) + value.encode()
