"""Deletes what is only kept for a while. The log and its projections are never pruned."""

from datetime import timedelta

from recado.store.database import Database

_CHUNK = 5000
_UPLOADS_PER_CHUNK = 100  # Each may be 64 MiB.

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
# Its age is tested again on the locked row: a new job with the same bytes may have just renewed it.
_UPLOADS = f"""
    DELETE FROM upload WHERE saved_at < now() - $1::interval AND key = ANY(ARRAY(
        SELECT key FROM upload old WHERE saved_at < now() - $1::interval AND NOT EXISTS (
            SELECT FROM message
            WHERE upload_key = old.key AND (stage = 'open' OR sort_at > now() - $1::interval)
        ) LIMIT {_UPLOADS_PER_CHUNK}
    ))
"""
# A campaign's file stays for as long as any of its rows waits.
_DOWNLOADS = f"""
    DELETE FROM download WHERE keep_until < now() AND key = ANY(ARRAY(
        SELECT key FROM download old WHERE keep_until < now() AND NOT EXISTS (
            SELECT FROM message WHERE group_key = old.group_key AND stage = 'open'
        ) LIMIT {_UPLOADS_PER_CHUNK}
    ))
"""


async def prune(database: Database, *, frames: timedelta, uploads: timedelta) -> dict[str, int]:
    """`uploads` counts from the end of the last job that used one."""
    return {
        "frames": await _delete_all(database, _FRAMES, _CHUNK, frames),
        "answers": await _delete_all(database, _ANSWERS, _CHUNK),
        "uploads": await _delete_all(database, _UPLOADS, _UPLOADS_PER_CHUNK, uploads),
        "downloads": await _delete_all(database, _DOWNLOADS, _UPLOADS_PER_CHUNK),
    }


async def _delete_all(database: Database, sql: str, chunk: int, *args: object) -> int:
    total = 0
    while True:
        async with database.connection(300) as connection:
            deleted = int((await connection.execute(sql, *args)).split()[-1])
        total += deleted
        if deleted < chunk:
            return total
