"""Files fetched from media URLs, kept until their messages have left."""

from contextlib import suppress
from typing import IO

import asyncpg

from recado.domain.media_files import Download
from recado.domain.quotas import Quotas
from recado.store import files, keys
from recado.store.codec import encode
from recado.store.database import BEGIN_LOCKING, Database
from recado.store.tables import DOWNLOADS


async def save(
    database: Database,
    tenant: str,
    download_id: str,
    download: Download,
    content: IO[bytes],
    most: Quotas,
) -> None:
    """It replaces an earlier download of the same id."""
    prefix, file = keys.part(tenant), download.file
    key, size = prefix + download_id, file.size if file else 0
    values = (
        key,
        encode(download).decode(),
        *DOWNLOADS.index(prefix, download, download.keep_until),
    )
    row = dict(zip(DOWNLOADS.columns, values, strict=True), sha256=file.sha256 if file else None)
    with suppress(asyncpg.UniqueViolationError):  # Another sender fetched it at the same time.
        async with database.connection(files.TRANSFER_SECONDS, tenant=tenant) as connection:
            await connection.execute(BEGIN_LOCKING)
            freed = await connection.fetchval(
                "DELETE FROM download WHERE key = $1 RETURNING octet_length(content)", key
            )
            await files.insert(connection, "download", row, content, size)
            await files.count(connection, tenant, size - (freed or 0), most)
            await connection.execute("COMMIT")


async def read_part(
    database: Database, tenant: str, download_id: str, sha256: str, start: int, size: int
) -> bytes | None:
    """None if the file has been replaced or pruned since it was claimed."""
    part: bytes | None = await database.value(
        "SELECT substring(content FROM $3 FOR $4) FROM download WHERE key = $1 AND sha256 = $2",
        keys.part(tenant) + download_id,
        sha256,
        start + 1,
        size,
        tenant=tenant,
    )
    return part
