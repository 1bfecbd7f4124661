"""Deletes what is only kept for a while. The log and its projections are never pruned."""

from datetime import timedelta

from recado.store.database import Database

_CHUNK = 5000

# A room's last row stays, because its next `seq` is counted from it.
_FRAMES = f"""
    DELETE FROM frame WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM frame old WHERE at < now() - $1::interval
        AND EXISTS (SELECT FROM frame WHERE room = old.room AND last_seq > old.last_seq)
        LIMIT {_CHUNK}
    ))
"""
_ANSWERS = f"""
    DELETE FROM answer WHERE key = ANY(ARRAY(
        SELECT key FROM answer WHERE keep_until < now() LIMIT {_CHUNK}
    ))
"""
_UPLOADS = """
    DELETE FROM upload WHERE saved_at < now() - $1::interval
    AND NOT EXISTS (SELECT FROM message WHERE upload_key = upload.key AND stage = 'open')
    AND NOT EXISTS (
        SELECT FROM message WHERE upload_key = upload.key AND sort_at > now() - $1::interval
    )
"""


async def prune(database: Database, *, frames: timedelta, uploads: timedelta) -> dict[str, int]:
    """`uploads` counts from the end of the last job that used one."""
    return {
        "frames": await _delete_all(database, _FRAMES, frames),
        "answers": await _delete_all(database, _ANSWERS),
        "uploads": await _delete_all(database, _UPLOADS, uploads),
    }


async def _delete_all(database: Database, sql: str, *args: object) -> int:
    total = 0
    while True:
        async with database.connection(300) as connection:
            deleted = int((await connection.execute(sql, *args)).split()[-1])
        total += deleted
        if deleted < _CHUNK:
            return total
