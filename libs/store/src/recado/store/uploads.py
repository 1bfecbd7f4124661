"""Uploaded media, kept outside the log and outside Kafka."""

from recado.domain.quotas import Quotas
from recado.domain.uploads import Upload
from recado.store import files, keys
from recado.store.database import Database


async def save(database: Database, tenant: str, upload: Upload, most: Quotas) -> None:
    """The id is the content's digest, so saving the same bytes again only renews them."""
    key = keys.part(tenant) + upload.sha256
    renew = "UPDATE upload SET saved_at = now() WHERE key = $1 RETURNING 1"
    if await database.value(renew, key, tenant=tenant):
        return
    async with files.transaction(database, tenant, upload.size) as connection:
        # This waits for another request that is storing the same bytes.
        insert = "INSERT INTO upload (key, size) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1"
        if await connection.fetchval(insert, key, upload.size):
            with upload.open() as content:
                await files.add(database, connection, key, content, upload.size, most)
