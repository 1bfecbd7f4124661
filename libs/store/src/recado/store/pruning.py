"""Deletes what is only kept for a while. What the log decides is left to retention."""

from datetime import UTC, datetime, timedelta

from recado.store import deliveries, files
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
            AND EXISTS (
                SELECT FROM frame
                WHERE tenant = old.tenant AND user_id = old.user_id AND last_seq > old.last_seq
                OFFSET 0
            )
            ORDER BY at LIMIT {_CHUNK}
        )) RETURNING at
    )
    SELECT count(*), max(at) FROM deleted
"""
_ANSWERS = f"""
    WITH deleted AS (
        DELETE FROM answer WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM answer WHERE keep_until < now() LIMIT {_CHUNK}
        )) RETURNING 1
    )
    SELECT count(*) FROM deleted
"""
# The file of a ticket message is kept for as long as that is.
_UNUSED = """
    old.saved_at < now() - $1::interval AND NOT EXISTS (
        SELECT FROM message WHERE upload_id = old.id AND (tenant = old.tenant) IS TRUE
        AND (stage = 'open' OR sort_at > now() - $1::interval OR (stage = 'sent' AND NOT is_job))
        OFFSET 0
    )
"""
# Its age is tested again on the locked row: a new job with the same bytes may have just renewed it.
_UPLOADS = files.with_their_bytes(f"""
    DELETE FROM upload WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM upload old WHERE {_UNUSED} AND NOT EXISTS (
            SELECT FROM media WHERE upload_id = old.id AND (tenant = old.tenant) IS TRUE OFFSET 0
        ) LIMIT {_FILES_PER_CHUNK}
    )) AND saved_at < now() - $1::interval
""")
# A file's ids go one pass before its bytes, so a message that has just named one keeps its file.
_MEDIA_IDS = f"""
    WITH deleted AS (
        DELETE FROM media WHERE ctid = ANY(ARRAY(
            SELECT media.ctid FROM media, LATERAL (
                SELECT FROM upload old
                WHERE tenant = media.tenant AND id = media.upload_id AND {_UNUSED} OFFSET 0
            ) unused LIMIT {_CHUNK}
        )) RETURNING 1
    )
    SELECT count(*) FROM deleted
"""
# A campaign's file stays while any of its rows waits, unless it has recurred and fetched another.
_DOWNLOADS = files.with_their_bytes(f"""
    DELETE FROM download WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM download old WHERE keep_until < now() AND (NOT EXISTS (
            SELECT FROM message WHERE campaign_id = old.campaign_id AND stage = 'open' OFFSET 0
        ) OR EXISTS (
            SELECT FROM download WHERE tenant = old.tenant AND campaign_id = old.campaign_id
            AND keep_until > old.keep_until OFFSET 0
        )) LIMIT {_FILES_PER_CHUNK}
    )) AND keep_until < now()
""")
# Anyone who writes in gets such rows. They matter only to a contact with messages in either
# direction, a ticket or an opt-out. One that is kept is looked at again after the same time.
_OF_STRANGERS = f"""
    WITH old AS MATERIALIZED (
        SELECT ctid AS place, EXISTS (
            SELECT FROM unnest(ARRAY[{{contacts}}]) its(id)
            WHERE EXISTS (SELECT FROM message WHERE contact = its.id OFFSET 0)
            OR EXISTS (SELECT FROM ticket WHERE contact = its.id OFFSET 0)
            OR EXISTS (SELECT FROM content WHERE contact = its.id OFFSET 0)
            OR EXISTS (SELECT FROM opt_out WHERE tenant = known.tenant AND id = its.id OFFSET 0)
        ) AS matters
        FROM {{table}} known WHERE seen_at < $1 AND tenant = coalesce($2, tenant) LIMIT {_CHUNK}
    ),
    kept AS (
        UPDATE {{table}} SET seen_at = now()
        WHERE ctid = ANY(ARRAY(SELECT place FROM old WHERE matters))
    ),
    deleted AS (
        DELETE FROM {{table}} WHERE ctid = ANY(ARRAY(SELECT place FROM old WHERE NOT matters))
    )
    SELECT count(*) FROM old
"""
_CONTACTS_OF_ROW = {"reply": "known.id", "contact_alias": "known.id, known.alias"}
STRANGERS_KEPT = timedelta(days=90)


async def prune(database: Database, *, frames: timedelta, uploads: timedelta) -> dict[str, int]:
    """`uploads` counts from the end of the last job that used one."""
    await deliveries.forget_deleted(database)
    await forget_strangers(database, await database.now() - STRANGERS_KEPT)
    return {
        "frames": await _delete_frames(database, frames),
        "answers": await _delete_all(database, _ANSWERS, _CHUNK),
        "uploads": await _delete_all(database, _UPLOADS, _FILES_PER_CHUNK, uploads),
        "media_ids": await _delete_all(database, _MEDIA_IDS, _CHUNK, uploads),
        "downloads": await _delete_all(database, _DOWNLOADS, _FILES_PER_CHUNK),
    }


async def forget_strangers(database: Database, before: datetime, tenant: str | None = None) -> None:
    """Deletes the aliases and the times of replies of contacts whom recado has no other use for."""
    for table, contacts in _CONTACTS_OF_ROW.items():
        sql = _OF_STRANGERS.format(table=table, contacts=contacts)
        await _delete_all(database, sql, _CHUNK, before, tenant)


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
