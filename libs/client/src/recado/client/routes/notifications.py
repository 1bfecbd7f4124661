"""The caller's notifications."""

from ...contracts.notifications import MarkedRead, Notification, NotificationPage
from ..calls import Calls, escaped


class NotificationRoutes(Calls):
    async def notifications(self, *, page: int = 1, limit: int = 10) -> NotificationPage:
        return await self.call("GET", "/notifications", NotificationPage, page=page, limit=limit)

    async def read_notification(self, id: str) -> Notification:
        return await self.call("POST", f"/notifications/{escaped(id)}/read", Notification)

    async def read_all_notifications(self) -> int:
        return (await self.call("POST", "/notifications/read-all", MarkedRead)).read
