"""Uploaded media, kept outside the log and outside Kafka."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from recado.domain.media.media_files import download_id
from recado.domain.media.uploads import Upload
from recado.domain.messages.message import Message
from recado.domain.tenants.quotas import Quotas
from recado.store import downloads, files
from recado.store.database import BULK_SECONDS, Connection, Database

# An upload that was saved lately may be for a message that has yet to commit, and so stays.
_SETTLED = f"now() - interval '{BULK_SECONDS} seconds'"
# Its latest save is known to be settled where a message was made after it.
_SETTLE = f"""
    UPDATE upload SET saved_at = {_SETTLED} WHERE tenant = $1 AND id = ANY($2::text[])
    AND saved_at BETWEEN {_SETTLED} AND ($3::timestamptz[])[array_position($2, id)]
"""
_DELETE_UNUSED = files.with_their_bytes(f"""
    DELETE FROM upload WHERE tenant = $1 AND id = ANY($2::text[]) AND saved_at <= {_SETTLED}
    AND NOT EXISTS (
        SELECT FROM message WHERE upload_id = upload.id AND (tenant = $1) IS TRUE OFFSET 0
    )
""")
_WAITING_WITHOUT = """
    FROM message WHERE upload_id = ANY($2::text[]) AND (tenant = $1 AND stage = 'open') IS TRUE
    AND NOT EXISTS (SELECT FROM upload WHERE tenant = $1 AND id = message.upload_id OFFSET 0)
"""


async def save(database: Database, tenant: str, upload: Upload, most: Quotas) -> None:
    """The id is the content's digest, so saving the same bytes again only renews them."""
    key = tenant, upload.sha256
    renew = "UPDATE upload SET saved_at = now() WHERE tenant = $1 AND id = $2 RETURNING 1"
    if await database.value(renew, *key, tenant=tenant):
        return
    async with files.transaction(database, tenant, upload.size) as connection:
        # This waits for another request that is storing the same bytes.
        insert = """
            INSERT INTO upload (tenant, id, size) VALUES ($1, $2, $3)
            ON CONFLICT DO NOTHING RETURNING 1
        """
        if await connection.fetchval(insert, *key, upload.size):
            with upload.open() as content:
                await files.add(database, connection, *key, content, upload.size, most)


async def delete_of_messages(
    connection: Connection, tenant: str, messages: Iterable[Message]
) -> None:
    """Their files, unless another message has the same bytes. They must be erased or gone."""
    used_at: dict[str, datetime] = {}
    fetched = []
    for message in messages:
        if message.media and (upload_id := message.media.upload_id):
            used_at[upload_id] = max(message.created_at, used_at.get(upload_id, message.created_at))
        elif message.media and message.campaign_id is None:
            fetched.append(download_id(message))
    if used_at:
        await connection.execute(_SETTLE, tenant, list(used_at), list(used_at.values()))
        await connection.execute(_DELETE_UNUSED, tenant, list(used_at))
    await downloads.delete(connection, tenant, fetched)


async def lacked_among(
    connection: Connection, by_tenant: Mapping[str, Collection[str]]
) -> dict[str, list[str]]:
    """Those of the files that are not stored, though a message waits to send them."""
    lacked = {}
    for tenant, ids in by_tenant.items():
        sql = f"SELECT DISTINCT upload_id {_WAITING_WITHOUT}"
        if rows := await connection.fetch(sql, tenant, list(ids)):
            lacked[tenant] = [row[0] for row in rows]
    return lacked


async def waiting_without(
    database: Database, tenant: str, account_id: str, ids: list[str]
) -> list[str]:
    """The account's open messages that need one of these files, where it is still not stored."""
    if not ids:
        return []
    sql = f"SELECT id {_WAITING_WITHOUT} AND (account_id = $3) IS TRUE"
    return [row[0] for row in await database.fetch(sql, tenant, ids, account_id, tenant=tenant)]
