"""Uploaded media, kept outside the log and outside Kafka."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from recado.domain.media.media_files import download_id
from recado.domain.media.uploads import Upload
from recado.domain.messages.message import Message
from recado.store import downloads
from recado.store.database import BULK_SECONDS, Connection, Database
from recado.store.files import Files, with_their_bytes

# An upload that was saved lately may be for a message that has yet to commit, and so stays.
_SETTLED = f"now() - interval '{BULK_SECONDS} seconds'"
# Its latest save is known to be settled where a message was made after it.
_SETTLE = f"""
    UPDATE upload SET saved_at = {_SETTLED} WHERE tenant = $1 AND id = ANY($2::text[])
    AND saved_at BETWEEN {_SETTLED} AND ($3::timestamptz[])[array_position($2, id)]
"""
_DELETE_UNUSED = with_their_bytes(f"""
    DELETE FROM upload WHERE tenant = $1 AND id = ANY($2::text[]) AND saved_at <= {_SETTLED}
    AND NOT EXISTS (
        SELECT FROM message WHERE upload_id = upload.id AND (tenant = $1) IS TRUE OFFSET 0
    )
""")
_DELETE_OF_OBJECT = with_their_bytes("DELETE FROM upload WHERE object_key = $1")
_WAITING_WITHOUT = """
    FROM message WHERE upload_id = ANY($2::text[]) AND (tenant = $1 AND stage = 'open') IS TRUE
    AND NOT EXISTS (SELECT FROM upload WHERE tenant = $1 AND id = message.upload_id OFFSET 0)
"""


async def save(files: Files, tenant: str, upload: Upload) -> None:
    """The id is the content's digest, so saving the same bytes again only renews them."""
    database, key = files.database, (tenant, upload.sha256)
    renew = "UPDATE upload SET saved_at = now() WHERE tenant = $1 AND id = $2 RETURNING object_key"
    if renewed := await database.fetch(renew, *key, tenant=tenant):
        # A restore may have brought back the row of an object that has been deleted.
        if (object_key := renewed[0][0]) is None or await files.read(*key, 0, 1):
            return
        await database.fetch(_DELETE_OF_OBJECT, object_key, tenant=tenant)

    async def write_row(connection: Connection, object_key: str | None) -> int | None:
        # This waits for another request that is storing the same bytes.
        insert = """
            INSERT INTO upload (tenant, id, size, object_key) VALUES ($1, $2, $3, $4)
            ON CONFLICT DO NOTHING RETURNING size
        """
        size: int | None = await connection.fetchval(insert, *key, upload.size, object_key)
        return size

    with upload.open() as content:
        await files.add(*key, content, upload.size, write_row)


async def delete_of_messages(
    connection: Connection, tenant: str, messages: Sequence[Message], once_had: Collection[str]
) -> None:
    """Their files, unless another message has the same bytes. They must be erased or gone.

    `once_had` also has the uploads that an edit has replaced.
    """
    used_at: dict[str, datetime] = {}
    fetched = []
    for message in messages:
        if message.media and (upload_id := message.media.upload_id):
            at = message.updated_at if message.media.id else message.created_at
            used_at[upload_id] = max(at, used_at.get(upload_id, at))
        elif message.media and message.campaign_id is None:
            fetched.append(download_id(message))
    used_at = dict.fromkeys(once_had, max(it.updated_at for it in messages)) | used_at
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
