"""Uploaded media, kept outside the log and outside Kafka."""

from recado.store import keys
from recado.store.database import Database

TRANSFER_SECONDS = 60


async def save(database: Database, tenant: str, upload_id: str, content: bytes) -> None:
    """The id is the content's digest, so saving the same bytes again only renews them."""
    key = keys.part(tenant) + upload_id
    if await database.fetch("UPDATE upload SET saved_at = now() WHERE key = $1 RETURNING 1", key):
        return
    async with database.connection(TRANSFER_SECONDS) as connection:
        await connection.execute(
            "INSERT INTO upload (key, content) VALUES ($1, $2) ON CONFLICT DO NOTHING", key, content
        )


async def read(database: Database, tenant: str, upload_id: str) -> bytes | None:
    async with database.connection(TRANSFER_SECONDS) as connection:
        content: bytes | None = await connection.fetchval(
            "SELECT content FROM upload WHERE key = $1", keys.part(tenant) + upload_id
        )
        return content


async def read_part(
    database: Database, tenant: str, upload_id: str, start: int, size: int
) -> bytes | None:
    """The column is not compressed, so Postgres reads only this part of it."""
    part: bytes | None = await database.value(
        "SELECT substring(content FROM $2 FOR $3) FROM upload WHERE key = $1",
        keys.part(tenant) + upload_id,
        start + 1,
        size,
    )
    return part
