"""Deletes what is only kept for a while. The log and its projections are never pruned."""

from datetime import UTC, datetime, timedelta

from recado.store.database import Database

_CHUNK = 5000
_FILES_PER_CHUNK = 100  # Each may be 64 MiB.
_STEP_SECONDS = 300

# A room's last row stays, because its next `seq` is counted from it. Each chunk goes on from the
# time at which the one before it ended, so that those rows are passed only once.
_FRAMES = f"""
    WITH deleted AS (
        DELETE FROM frame WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM frame old WHERE at >= $2 AND at < now() - $1::interval
            AND EXISTS (SELECT FROM frame WHERE room = old.room AND last_seq > old.last_seq)
            ORDER BY at LIMIT {_CHUNK}
        )) RETURNING at
    )
    SELECT count(*), max(at) FROM deleted
"""
_ANSWERS = f"""
    WITH deleted AS (
        DELETE FROM answer WHERE key = ANY(ARRAY(
            SELECT key FROM answer WHERE keep_until < now() LIMIT {_CHUNK}
        )) RETURNING 1
    )
    SELECT count(*) FROM deleted
"""
_WITH_PARTS_AND_TOTALS = """
    WITH deleted AS ({} RETURNING key, size),
    parts AS (DELETE FROM file_part WHERE key = ANY(ARRAY(SELECT key FROM deleted))),
    counted AS (
        UPDATE media_total SET bytes = bytes - freed FROM (
            SELECT split_part(key, '/', 1) || '/', sum(size) FROM deleted GROUP BY 1
        ) tenants(key, freed) WHERE media_total.key = tenants.key
    )
    SELECT count(*) FROM deleted
"""
# Its age is tested again on the locked row: a new job with the same bytes may have just renewed it.
_UPLOADS = _WITH_PARTS_AND_TOTALS.format(f"""
    DELETE FROM upload WHERE saved_at < now() - $1::interval AND key = ANY(ARRAY(
        SELECT key FROM upload old WHERE saved_at < now() - $1::interval AND NOT EXISTS (
            SELECT FROM message
            WHERE upload_key = old.key AND (stage = 'open' OR sort_at > now() - $1::interval)
        ) LIMIT {_FILES_PER_CHUNK}
    ))
""")
# A campaign's file stays for as long as any of its rows waits.
_DOWNLOADS = _WITH_PARTS_AND_TOTALS.format(f"""
    DELETE FROM download WHERE keep_until < now() AND key = ANY(ARRAY(
        SELECT key FROM download old WHERE keep_until < now() AND NOT EXISTS (
            SELECT FROM message WHERE group_key = old.group_key AND stage = 'open'
        ) LIMIT {_FILES_PER_CHUNK}
    ))
""")


async def prune(database: Database, *, frames: timedelta, uploads: timedelta) -> dict[str, int]:
    """`uploads` counts from the end of the last job that used one."""
    return {
        "frames": await _delete_frames(database, frames),
        "answers": await _delete_all(database, _ANSWERS, _CHUNK),
        "uploads": await _delete_all(database, _UPLOADS, _FILES_PER_CHUNK, uploads),
        "downloads": await _delete_all(database, _DOWNLOADS, _FILES_PER_CHUNK),
    }


async def _delete_frames(database: Database, age: timedelta) -> int:
    total, deleted, since = 0, _CHUNK, datetime.fromtimestamp(0, UTC)
    while deleted == _CHUNK:
        async with database.connection(_STEP_SECONDS) as connection:
            ((deleted, since),) = await connection.fetch(_FRAMES, age, since)
        total += deleted
    return total


async def _delete_all(database: Database, sql: str, chunk: int, *args: object) -> int:
    total, deleted = 0, chunk
    while deleted == chunk:
        async with database.connection(_STEP_SECONDS) as connection:
            deleted = await connection.fetchval(sql, *args)
        total += deleted
    return total
