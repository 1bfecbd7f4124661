"""Deletes from the bucket what no row names any more."""

from datetime import timedelta

from recado.store.files import Files

_CHUNK = 1000
_DELETED = f"SELECT key FROM deleted_object WHERE key > $1 AND key < $1 || '0' LIMIT {_CHUNK}"
_UNNAMED = """
    SELECT key FROM unnest($1::text[]) key
    WHERE NOT EXISTS (SELECT FROM upload WHERE object_key = key OFFSET 0)
    AND NOT EXISTS (SELECT FROM download WHERE object_key = key OFFSET 0)
"""


async def delete_marked(files: Files, tenant: str | None = None) -> None:
    """The objects of the files that have been deleted in Postgres."""
    if files.bucket is None:
        return
    database, prefix = files.database, await files.prefix(tenant)
    while keys := [row[0] for row in await database.fetch(_DELETED, prefix)]:
        await files.bucket.delete(keys)
        await database.fetch("DELETE FROM deleted_object WHERE key = ANY($1::text[])", keys)


async def sweep(files: Files, age: timedelta, tenant: str | None = None) -> int:
    """A crash during an upload leaves an object without a row, and so does a restore.

    One that is younger than `age` may be about to get its row.
    """
    if files.bucket is None:
        return 0
    database, total = files.database, 0
    before = await database.now() - age
    async for keys in files.bucket.keys_from_before(await files.prefix(tenant), before):
        if unnamed := [row[0] for row in await database.fetch(_UNNAMED, keys)]:
            await files.bucket.delete(unnamed)
            total += len(unnamed)
    return total
