"""Uploaded media, kept outside the log and outside Kafka."""

from contextlib import suppress

import asyncpg

from recado.domain.quotas import Quotas
from recado.domain.uploads import Upload
from recado.store import files, keys
from recado.store.database import BEGIN_LOCKING, Database


async def save(database: Database, tenant: str, upload: Upload, most: Quotas) -> None:
    """The id is the content's digest, so saving the same bytes again only renews them."""
    key = keys.part(tenant) + upload.sha256
    with suppress(asyncpg.UniqueViolationError):  # Another request stored them at the same time.
        async with database.connection(files.TRANSFER_SECONDS, tenant=tenant) as connection:
            renew = "UPDATE upload SET saved_at = now() WHERE key = $1 RETURNING 1"
            if await connection.fetchval(renew, key):
                return
            await files.check_room(connection, tenant, upload.size, most)
            await connection.execute(BEGIN_LOCKING)
            with upload.open() as content:
                await files.insert(connection, "upload", {"key": key}, content, upload.size)
            await files.count(connection, tenant, upload.size, most)
            await connection.execute("COMMIT")


async def read_part(
    database: Database, tenant: str, upload_id: str, start: int, size: int
) -> bytes | None:
    """The column is not compressed, so Postgres reads only this part of it."""
    part: bytes | None = await database.value(
        "SELECT substring(content FROM $2 FOR $3) FROM upload WHERE key = $1",
        keys.part(tenant) + upload_id,
        start + 1,
        size,
        tenant=tenant,
    )
    return part
