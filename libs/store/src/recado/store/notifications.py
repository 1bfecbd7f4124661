"""The bell's list, and its read marks, which are no part of the log."""

from datetime import datetime

from recado.domain.accounts.notifications import Notification
from recado.store.database import Database
from recado.store.tables import NOTIFICATIONS

_READ_AT = "(SELECT read_at FROM notification_read WHERE tenant = $1 AND id = notification.id)"
_OWN = "FROM notification WHERE tenant = $1 AND user_id = $2"


async def page(
    database: Database, tenant: str, user: str, span: tuple[int, int]
) -> tuple[list[tuple[Notification, datetime | None]], int, int]:
    """Notifications with when they were read, the total, and how many are unread."""
    rows = await database.fetch(
        f"""
        SELECT total, unread, state, read_at FROM (
            SELECT count(*) AS total, count(*) - count({_READ_AT}) AS unread
            {_OWN}
        ) totals LEFT JOIN (
            SELECT state, {_READ_AT} AS read_at, created_at {_OWN}
            ORDER BY created_at DESC OFFSET $3 LIMIT $4
        ) listed ON true ORDER BY created_at DESC
        """,
        tenant,
        user,
        *span,
        tenant=tenant,
    )
    return (
        [(NOTIFICATIONS.decode(row[2]), row[3]) for row in rows if row[2]],
        rows[0][0],
        rows[0][1],
    )


async def mark_read(
    database: Database, tenant: str, user: str, notification_id: str
) -> tuple[Notification, datetime] | None:
    rows = await database.fetch(
        f"""
        WITH own AS (SELECT tenant, id, state {_OWN} AND id = $3),
        marked AS (
            INSERT INTO notification_read AS known (tenant, id) SELECT tenant, id FROM own
            ON CONFLICT (tenant, id) DO UPDATE SET read_at = known.read_at RETURNING read_at
        )
        SELECT state, read_at FROM own, marked
        """,
        tenant,
        user,
        notification_id,
        tenant=tenant,
    )
    return (NOTIFICATIONS.decode(rows[0][0]), rows[0][1]) if rows else None


async def mark_all_read(database: Database, tenant: str, user: str) -> int:
    marked: int = await database.value(
        f"""
        WITH marked AS (
            INSERT INTO notification_read (tenant, id) SELECT tenant, id {_OWN}
            ORDER BY created_at, id ON CONFLICT DO NOTHING RETURNING 1
        )
        SELECT count(*) FROM marked
        """,
        tenant,
        user,
        tenant=tenant,
    )
    return marked
