"""A user's notifications, and their read marks, which are no part of the log."""

from datetime import datetime

from recado.domain.accounts.notifications import Notification
from recado.store.database import Database
from recado.store.tables import NOTIFICATIONS

_PAGE = """
    WITH own AS NOT MATERIALIZED (
        SELECT state, created_at,
            (SELECT read_at FROM notification_read WHERE tenant = $1 AND id = notification.id)
        FROM notification WHERE tenant = $1 AND user_id = $2
    )
    SELECT total, unread, state, read_at
    FROM (SELECT count(*) AS total, count(*) - count(read_at) AS unread FROM own) totals
    LEFT JOIN (SELECT * FROM own ORDER BY created_at DESC OFFSET $3 LIMIT $4) listed ON true
    ORDER BY created_at DESC
"""
_MARK_ONE = """
    WITH own AS (SELECT * FROM notification WHERE tenant = $1 AND user_id = $2 AND id = $3),
    marked AS (
        INSERT INTO notification_read AS known (tenant, id) SELECT tenant, id FROM own
        ON CONFLICT (tenant, id) DO UPDATE SET read_at = known.read_at RETURNING read_at
    )
    SELECT state, read_at FROM own, marked
"""
_MARK_ALL = """
    WITH marked AS (
        INSERT INTO notification_read (tenant, id)
        SELECT tenant, id FROM notification WHERE tenant = $1 AND user_id = $2
        ORDER BY created_at, id ON CONFLICT DO NOTHING RETURNING 1
    )
    SELECT count(*) FROM marked
"""


async def page(
    database: Database, tenant: str, user: str, span: tuple[int, int]
) -> tuple[list[tuple[Notification, datetime | None]], int, int]:
    """Notifications with when they were read, the total, and how many are unread."""
    rows = await database.fetch(_PAGE, tenant, user, *span, tenant=tenant)
    listed = [(NOTIFICATIONS.decode(row[2]), row[3]) for row in rows if row[2]]
    return listed, rows[0][0], rows[0][1]


async def mark_read(
    database: Database, tenant: str, user: str, notification_id: str
) -> tuple[Notification, datetime] | None:
    rows = await database.fetch(_MARK_ONE, tenant, user, notification_id, tenant=tenant)
    return (NOTIFICATIONS.decode(rows[0][0]), rows[0][1]) if rows else None


async def mark_all_read(database: Database, tenant: str, user: str) -> int:
    return int(await database.value(_MARK_ALL, tenant, user, tenant=tenant))
