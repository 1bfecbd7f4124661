"""Files fetched from media URLs, kept until their messages have left."""

from collections.abc import Sequence
from typing import IO

from recado.domain.media.media_files import Download
from recado.domain.tenants.quotas import Quotas
from recado.store import files
from recado.store.database import Connection, Database
from recado.store.tables import DOWNLOADS

_DELETE = files.with_their_bytes("DELETE FROM download WHERE tenant = $1 AND id = ANY($2::text[])")


async def save(
    database: Database,
    tenant: str,
    download_id: str,
    download: Download,
    content: IO[bytes],
    most: Quotas,
) -> None:
    """It replaces an earlier download of the same id."""
    key, file = (tenant, download_id), download.file
    size = file.size if file else 0
    async with files.transaction(database, tenant, size) as connection:
        freed = await connection.fetchval(
            """
            WITH parts AS (DELETE FROM file_part WHERE tenant = $1 AND file_id = $2)
            DELETE FROM download WHERE tenant = $1 AND id = $2 RETURNING size
            """,
            *key,
        )
        # Where another sender has fetched it at the same time, that one's stays.
        if await connection.fetchval(
            """
            INSERT INTO download (tenant, id, state, campaign_id, keep_until, sha256, size)
            VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING 1
            """,
            *key,
            DOWNLOADS.codec.encode(download),
            *DOWNLOADS.index(download, download.keep_until),
            file and file.sha256,
            size,
        ):
            await files.add(database, connection, *key, content, size - (freed or 0), most)


async def delete(connection: Connection, tenant: str, download_ids: Sequence[str]) -> None:
    if download_ids:
        await connection.execute(_DELETE, tenant, download_ids)
