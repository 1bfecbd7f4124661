"""The bytes of uploaded and fetched media, and each tenant's total of them.

They are rows of `file_part`, or one object in the bucket where the operator has named one. A file
stays where it was first stored, and its row has its object's key.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from hashlib import sha256 as digest_of
from itertools import count
from math import inf
from secrets import token_hex
from typing import IO

from recado.contracts.limits import KIB
from recado.domain.refusal import Refusal
from recado.domain.tenants import quotas
from recado.domain.tenants.quotas import Quotas
from recado.store.bucket import Bucket, BucketUnavailable
from recado.store.database import BEGIN_BULK, WHILE_LOCKING, Connection, Database
from recado.store.recovery import INSTALLATION_ID

# Stored files depend on this size.
PART_BYTES = 384 * KIB
_READS_FOR_A_WRITE = 4
_AWAY_SECONDS = 10

# It writes a file's row with the key of its object, if any. It gives what the file adds to the
# tenant's total, or None where another writer's row came first.
WriteRow = Callable[[Connection, str | None], Awaitable[int | None]]

_PARTS = """
    SELECT content FROM file_part
    WHERE tenant = $1 AND file_id = $2 AND number BETWEEN $3 AND $4 AND (
        $5::text IS NULL OR $5 = (SELECT sha256 FROM download WHERE tenant = $1 AND id = $2)
    )
    ORDER BY number
"""
_OBJECT = """
    SELECT object_key FROM upload WHERE tenant = $1 AND id = $2
    UNION ALL SELECT object_key FROM download WHERE tenant = $1 AND id = $2 AND sha256 = $3
"""
_COUNT = """
    INSERT INTO media_total AS known (tenant, bytes) VALUES ($1, $2)
    ON CONFLICT (tenant) DO UPDATE SET bytes = known.bytes + $2 RETURNING bytes
"""
_STORED = "SELECT bytes FROM media_total WHERE tenant = $1"
# A transaction cannot wait for the bucket, so `objects.py` deletes these after its commit.
DELETE_OBJECTS = (
    "INSERT INTO deleted_object SELECT object_key FROM deleted WHERE object_key IS NOT NULL"
)


class Files:
    def __init__(self, database: Database, most: Quotas, bucket: Bucket | None = None) -> None:
        self.database = database
        self.bucket = bucket
        self._most = most
        self._away_until = -inf

    @property
    def bucket_is_away(self) -> bool:
        """Whether a read has just failed. Each further try would hold up an account's queue."""
        return time.monotonic() < self._away_until

    async def add(
        self, tenant: str, file_id: str, content: IO[bytes], size: int, write_row: WriteRow
    ) -> None:
        """`file_id` is its upload's or download's."""
        if self.bucket is None or not size:
            await self._commit(tenant, file_id, size, write_row, content)
            return
        # Each save has a key of its own, so a late delete never meets the same bytes saved again.
        key, is_unwanted = f"{await self.prefix(tenant)}/{token_hex(16)}", False
        await self.bucket.put(tenant, key, content)
        try:
            is_unwanted = not await self._commit(tenant, file_id, 0, write_row, key)
        except Refusal:
            is_unwanted = True
            raise
        finally:
            # After any other error the row may have been committed, so the sweep decides.
            with suppress(BucketUnavailable):
                if is_unwanted:
                    await self.bucket.delete([key])

    async def read(
        self, tenant: str, file_id: str, start: int, size: int, sha256: str | None = None
    ) -> bytes | None:
        """None once it is pruned. A download can be replaced, so it is asked for by its digest."""
        database = self.database
        await database.bulk_bytes.pace(tenant, size // _READS_FOR_A_WRITE)
        numbers = start // PART_BYTES, (start + size - 1) // PART_BYTES
        if rows := await database.fetch(_PARTS, tenant, file_id, *numbers, sha256, tenant=tenant):
            return b"".join(row[0] for row in rows)[start % PART_BYTES :][:size]
        if (key := await database.value(_OBJECT, tenant, file_id, sha256, tenant=tenant)) is None:
            return None
        try:
            if self.bucket is None:
                raise BucketUnavailable("the file is in one, and RECADO_MEDIA_STORE is not set")
            return await self.bucket.read(key, start, size)
        except BucketUnavailable:
            self._away_until = time.monotonic() + _AWAY_SECONDS
            raise

    async def prefix(self, tenant: str | None = None) -> str:
        """Of the installation's objects, or a tenant's. recado touches no others in the bucket."""
        installation: str = await self.database.value(f"SELECT {INSTALLATION_ID} FROM installation")
        if tenant is None:
            return installation
        return f"{installation}/{digest_of(tenant.encode()).hexdigest()[:16]}"

    async def _commit(
        self, tenant: str, file_id: str, size: int, write_row: WriteRow, where: IO[bytes] | str
    ) -> bool:
        """`where` has the bytes to write, of that `size`, or is the key of their object."""
        async with self._transaction(tenant, size) as connection:
            growth = await write_row(connection, where if isinstance(where, str) else None)
            if growth is None:
                return False
            if not isinstance(where, str):
                quotas.check_media(
                    await connection.fetchval(_STORED, tenant) or 0, growth, self._most
                )
                await self._write_parts(connection, tenant, file_id, where)
            # The total comes last, since the tenant's other files then wait for the commit.
            await connection.execute(WHILE_LOCKING)
            total = await connection.fetchval(_COUNT, tenant, growth)
            quotas.check_media(total - growth, growth, self._most)
        return True

    async def _write_parts(
        self, connection: Connection, tenant: str, file_id: str, content: IO[bytes]
    ) -> None:
        insert = "INSERT INTO file_part (tenant, file_id, number, content) VALUES ($1, $2, $3, $4)"
        for number in count():
            if not (part := await asyncio.to_thread(content.read, PART_BYTES)):
                break
            await self.database.bulk_bytes.pace(tenant, len(part))
            await connection.execute(insert, tenant, file_id, number, part)

    @asynccontextmanager
    async def _transaction(self, tenant: str, size: int) -> AsyncIterator[Connection]:
        """It commits at the end. A small file does not wait behind its tenant's campaigns."""
        database, is_small = self.database, size <= 4 * PART_BYTES
        async with (
            database.connection(tenant=tenant) if is_small else database.bulk_transaction(tenant)
        ) as connection:
            if is_small:
                await connection.execute(BEGIN_BULK)
            yield connection
            await connection.execute("COMMIT")


def with_their_bytes(delete: str) -> str:
    """Makes a DELETE of uploads or downloads delete their bytes and ids too, and count them."""
    return f"""
        WITH deleted AS ({delete} RETURNING tenant, id, size, object_key),
        parts AS (
            DELETE FROM file_part WHERE ctid = ANY(ARRAY(
                SELECT part FROM deleted, LATERAL (
                    SELECT ctid FROM file_part
                    WHERE tenant = deleted.tenant AND file_id = deleted.id OFFSET 0
                ) found(part)
            ))
        ),
        objects AS ({DELETE_OBJECTS}),
        ids AS (
            DELETE FROM media WHERE ctid = ANY(ARRAY(
                SELECT place FROM deleted, LATERAL (
                    SELECT ctid FROM media
                    WHERE upload_id = deleted.id AND (tenant = deleted.tenant) IS TRUE OFFSET 0
                ) found(place)
            ))
        ),
        counted AS (
            UPDATE media_total SET bytes = bytes - freed
            FROM (SELECT tenant, sum(size) FROM deleted GROUP BY 1) tenants(tenant, freed)
            WHERE media_total.tenant = tenants.tenant
        )
        SELECT count(*) FROM deleted
    """
