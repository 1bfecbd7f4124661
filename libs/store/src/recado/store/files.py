"""The bytes of uploaded and fetched media, in parts, and each tenant's total of them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import IO

from recado.contracts.limits import KIB
from recado.domain import quotas
from recado.domain.quotas import Quotas
from recado.store import keys
from recado.store.database import BEGIN_BULK, BEGIN_LOCKING, Connection, Database

# Stored files depend on this size.
PART_BYTES = 384 * KIB
_READS_FOR_A_WRITE = 4


@asynccontextmanager
async def transaction(database: Database, tenant: str, size: int) -> AsyncIterator[Connection]:
    """It commits at the end. A small file does not wait behind its tenant's campaigns."""
    is_small = size <= 4 * PART_BYTES
    async with (
        database.connection(tenant=tenant) if is_small else database.bulk_transaction(tenant)
    ) as connection:
        if is_small:
            await connection.execute(BEGIN_BULK)
        yield connection
        await connection.execute("COMMIT")


async def add(
    database: Database,
    connection: Connection,
    key: str,
    content: IO[bytes],
    growth: int,
    most: Quotas,
) -> None:
    """`key` is its upload's or download's, and `growth` what it adds to the tenant's total."""
    tenant = keys.split(key)[0]
    stored = await connection.fetchval(
        "SELECT bytes FROM media_total WHERE key = $1", keys.part(tenant)
    )
    quotas.check_media(stored or 0, growth, most)
    for number in count():
        if not (part := await asyncio.to_thread(content.read, PART_BYTES)):
            break
        await database.bulk_bytes.pace(tenant, len(part))
        await connection.execute("INSERT INTO file_part VALUES ($1, $2, $3)", key, number, part)
    # The total comes last, since the tenant's other files wait for its row until the commit.
    await connection.execute(BEGIN_LOCKING.removeprefix("BEGIN;"))
    total = await connection.fetchval(
        """
        INSERT INTO media_total AS known (key, bytes) VALUES ($1, $2)
        ON CONFLICT (key) DO UPDATE SET bytes = known.bytes + $2 RETURNING bytes
        """,
        keys.part(tenant),
        growth,
    )
    quotas.check_media(total - growth, growth, most)


async def read(
    database: Database, tenant: str, file_id: str, start: int, size: int, sha256: str | None = None
) -> bytes | None:
    """None once it is pruned. A download can be replaced, so it is asked for with its digest."""
    await database.bulk_bytes.pace(tenant, size // _READS_FOR_A_WRITE)
    rows = await database.fetch(
        """
        SELECT content FROM file_part WHERE key = $1 AND number BETWEEN $2 AND $3
            AND ($4::text IS NULL OR $4 = (SELECT sha256 FROM download WHERE key = $1))
        ORDER BY number
        """,
        keys.part(tenant) + file_id,
        start // PART_BYTES,
        (start + size - 1) // PART_BYTES,
        sha256,
        tenant=tenant,
    )
    return b"".join(row[0] for row in rows)[start % PART_BYTES :][:size] if rows else None
