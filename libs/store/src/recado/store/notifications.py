"""The bell's list, and its read marks, which are no part of the log."""

from datetime import datetime

from recado.domain.notifications import Notice
from recado.store import keys
from recado.store.database import Database
from recado.store.tables import NOTICES

_READ_AT = "(SELECT read_at FROM notification_read WHERE key = notification.key)"


async def page(
    database: Database, tenant: str, user: str, span: tuple[int, int]
) -> tuple[list[tuple[Notice, datetime | None]], int, int]:
    """Notifications with when they were read, the total, and how many are unread."""
    rows = await database.fetch(
        f"""
        SELECT total, unread, state, read_at FROM (
            SELECT count(*) AS total, count(*) - count({_READ_AT}) AS unread
            FROM notification WHERE user_key = $1
        ) totals LEFT JOIN (
            SELECT state, {_READ_AT} AS read_at, created_at FROM notification
            WHERE user_key = $1 ORDER BY created_at DESC OFFSET $2 LIMIT $3
        ) listed ON true ORDER BY created_at DESC
        """,
        keys.part(tenant) + user,
        *span,
        tenant=tenant,
    )
    return [(NOTICES.decode(row[2]), row[3]) for row in rows if row[2]], rows[0][0], rows[0][1]


async def mark_read(
    database: Database, tenant: str, user: str, notice_id: str
) -> tuple[Notice, datetime] | None:
    prefix = keys.part(tenant)
    rows = await database.fetch(
        """
        WITH own AS (SELECT key, state FROM notification WHERE key = $1 AND user_key || '' = $2),
        marked AS (
            INSERT INTO notification_read AS known (key) SELECT key FROM own
            ON CONFLICT (key) DO UPDATE SET read_at = known.read_at RETURNING read_at
        )
        SELECT state, read_at FROM own, marked
        """,
        prefix + notice_id,
        prefix + user,
        tenant=tenant,
    )
    return (NOTICES.decode(rows[0][0]), rows[0][1]) if rows else None


async def mark_all_read(database: Database, tenant: str, user: str) -> int:
    marked: int = await database.value(
        """
        WITH marked AS (
            INSERT INTO notification_read (key) SELECT key FROM notification WHERE user_key = $1
            ORDER BY key ON CONFLICT DO NOTHING RETURNING 1
        )
        SELECT count(*) FROM marked
        """,
        keys.part(tenant) + user,
        tenant=tenant,
    )
    return marked
