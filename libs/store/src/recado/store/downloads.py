"""Files fetched from media URLs, kept until their messages have left."""

from recado.domain.media_files import Download
from recado.store import keys
from recado.store.codec import encode
from recado.store.database import Database
from recado.store.tables import DOWNLOADS
from recado.store.uploads import TRANSFER_SECONDS


async def save(
    database: Database, tenant: str, download_id: str, download: Download, content: bytes | None
) -> None:
    prefix = keys.part(tenant)
    async with database.connection(TRANSFER_SECONDS) as connection:
        await connection.execute(
            """
            INSERT INTO download (key, state, group_key, keep_until, sha256, content)
            VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT (key) DO UPDATE
                SET state = $2, group_key = $3, keep_until = $4, sha256 = $5, content = $6
            """,
            prefix + download_id,
            encode(download).decode(),
            *DOWNLOADS.index(prefix, download, download.keep_until),
            download.file and download.file.sha256,
            content,
        )


async def read(database: Database, tenant: str, download_id: str, sha256: str) -> bytes | None:
    """None if the file has been replaced or pruned since it was claimed."""
    async with database.connection(TRANSFER_SECONDS) as connection:
        content: bytes | None = await connection.fetchval(
            "SELECT content FROM download WHERE key = $1 AND sha256 = $2",
            keys.part(tenant) + download_id,
            sha256,
        )
        return content
