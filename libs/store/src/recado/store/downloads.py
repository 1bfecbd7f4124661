"""Files fetched from media URLs, kept until their messages have left."""

from collections.abc import Sequence
from typing import IO

from recado.domain.media.media_files import Download
from recado.store.database import Connection
from recado.store.files import DELETE_OBJECTS, Files, with_their_bytes
from recado.store.tables import DOWNLOADS

_DELETE = with_their_bytes("DELETE FROM download WHERE tenant = $1 AND id = ANY($2::text[])")
_REPLACE = f"""
    WITH parts AS (DELETE FROM file_part WHERE tenant = $1 AND file_id = $2),
    deleted AS (DELETE FROM download WHERE tenant = $1 AND id = $2 RETURNING size, object_key),
    objects AS ({DELETE_OBJECTS})
    SELECT size FROM deleted
"""
_INSERT = """
    INSERT INTO download (tenant, id, state, campaign_id, keep_until, sha256, size, object_key)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING 1
"""


async def save(
    files: Files, tenant: str, download_id: str, download: Download, content: IO[bytes]
) -> None:
    """It replaces an earlier download of the same id."""
    key, file = (tenant, download_id), download.file
    size = file.size if file else 0
    state = DOWNLOADS.codec.encode(download), *DOWNLOADS.index(download, download.keep_until)

    async def write_row(connection: Connection, object_key: str | None) -> int | None:
        freed = await connection.fetchval(_REPLACE, *key) or 0
        is_new = await connection.fetchval(
            _INSERT, *key, *state, file and file.sha256, size, object_key
        )
        # Where another sender has fetched it at the same time, that one's stays.
        return size - freed if is_new else None

    await files.add(*key, content, size, write_row)


async def delete(connection: Connection, tenant: str, download_ids: Sequence[str]) -> None:
    if download_ids:
        await connection.execute(_DELETE, tenant, download_ids)
