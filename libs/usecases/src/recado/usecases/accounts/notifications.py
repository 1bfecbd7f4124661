"""Lists a user's notifications, and marks them as read."""

from recado.contracts.notifications import (
    MarkedRead,
    Notification,
    NotificationMeta,
    NotificationPage,
)
from recado.domain.refusal import Refusal
from recado.store import notifications as stored
from recado.usecases.accounts.notification_records import notification_record
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.portions import Paging


async def page(core: Core, tenant: str, user: str, paging: Paging) -> NotificationPage:
    found, total, unread = await stored.page(core.database, tenant, user, paging.span)
    return NotificationPage(
        results=[notification_record(*entry) for entry in found],
        meta=NotificationMeta(total=total, page=paging.page, limit=paging.limit, unread=unread),
    )


async def mark_read(core: Core, tenant: str, user: str, notification_id: str) -> Notification:
    found = await stored.mark_read(core.database, tenant, user, notification_id)
    if found is None:
        raise Refusal("notFound", "You have no notification with this id.")
    return notification_record(*found)


async def mark_all_read(core: Core, tenant: str, user: str) -> MarkedRead:
    return MarkedRead(read=await stored.mark_all_read(core.database, tenant, user))
