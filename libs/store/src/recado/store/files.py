"""The bytes of uploaded and fetched media, in parts, and each tenant's total of them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import IO

from recado.contracts.limits import KIB
from recado.domain.tenants import quotas
from recado.domain.tenants.quotas import Quotas
from recado.store.database import BEGIN_BULK, WHILE_LOCKING, Connection, Database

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
    tenant: str,
    file_id: str,
    content: IO[bytes],
    growth: int,
    most: Quotas,
) -> None:
    """`file_id` is its upload's or download's, and `growth` what it adds to the tenant's total."""
    stored = await connection.fetchval("SELECT bytes FROM media_total WHERE tenant = $1", tenant)
    quotas.check_media(stored or 0, growth, most)
    for number in count():
        if not (part := await asyncio.to_thread(content.read, PART_BYTES)):
            break
        await database.bulk_bytes.pace(tenant, len(part))
        await connection.execute(
            "INSERT INTO file_part (tenant, file_id, number, content) VALUES ($1, $2, $3, $4)",
            tenant,
            file_id,
            number,
            part,
        )
    # The total comes last, since the tenant's other files wait for its row until the commit.
    await connection.execute(WHILE_LOCKING)
    total = await connection.fetchval(
        """
        INSERT INTO media_total AS known (tenant, bytes) VALUES ($1, $2)
        ON CONFLICT (tenant) DO UPDATE SET bytes = known.bytes + $2 RETURNING bytes
        """,
        tenant,
        growth,
    )
    quotas.check_media(total - growth, growth, most)


def with_their_bytes(delete: str) -> str:
    """Makes a DELETE of uploads or downloads delete their bytes too, and count them."""
    return f"""
        WITH deleted AS ({delete} RETURNING tenant, id, size),
        parts AS (
            DELETE FROM file_part WHERE ctid = ANY(ARRAY(
                SELECT part FROM deleted, LATERAL (
                    SELECT ctid FROM file_part
                    WHERE tenant = deleted.tenant AND file_id = deleted.id OFFSET 0
                ) found(part)
            ))
        ),
        counted AS (
            UPDATE media_total SET bytes = bytes - freed
            FROM (SELECT tenant, sum(size) FROM deleted GROUP BY 1) tenants(tenant, freed)
            WHERE media_total.tenant = tenants.tenant
        )
        SELECT count(*) FROM deleted
    """


async def read(
    database: Database, tenant: str, file_id: str, start: int, size: int, sha256: str | None = None
) -> bytes | None:
    """None once it is pruned. A download can be replaced, so it is asked for with its digest."""
    await database.bulk_bytes.pace(tenant, size // _READS_FOR_A_WRITE)
    rows = await database.fetch(
        """
        SELECT content FROM file_part
        WHERE tenant = $1 AND file_id = $2 AND number BETWEEN $3 AND $4 AND (
            $5::text IS NULL OR $5 = (SELECT sha256 FROM download WHERE tenant = $1 AND id = $2)
        )
        ORDER BY number
        """,
        tenant,
        file_id,
        start // PART_BYTES,
        (start + size - 1) // PART_BYTES,
        sha256,
        tenant=tenant,
    )
    return b"".join(row[0] for row in rows)[start % PART_BYTES :][:size] if rows else None
