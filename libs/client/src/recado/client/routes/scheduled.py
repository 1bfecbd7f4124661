"""Scheduled chats and notes."""

from ...contracts.answers import HistoryEntry, Page, Results
from ...contracts.scheduled import EditInput, ScheduledMessage, ScheduleInput, TicketCheck
from ...contracts.words import Status
from ..calls import Calls, escaped


class ScheduledRoutes(Calls):
    async def schedule(self, message: ScheduleInput, *, key: str | None = None) -> ScheduledMessage:
        return await self._post_once("/scheduled-messages/create", ScheduledMessage, message, key)

    async def edit(self, id: str, changes: EditInput) -> ScheduledMessage:
        path = f"/scheduled-messages/update/{escaped(id)}"
        return await self.call("PATCH", path, ScheduledMessage, changes)

    async def cancel(self, id: str, *, series: bool = False) -> ScheduledMessage:
        """With `series`, it ends the series even if this occurrence has already left."""
        path = f"/scheduled-messages/cancel/{escaped(id)}"
        return await self.call("PATCH", path, ScheduledMessage, series=series or None)

    async def retry(self, id: str, *, key: str | None = None) -> ScheduledMessage:
        """Sends a failed message again. If it is `unconfirmed`, the contact may get it twice."""
        path = f"/scheduled-messages/retry/{escaped(id)}"
        return await self._post_once(path, ScheduledMessage, None, key)

    async def scheduled(
        self, *, status: Status | None = None, page: int = 1, limit: int = 10
    ) -> Page[ScheduledMessage]:
        path, shape = "/scheduled-messages/mine", Page[ScheduledMessage]
        return await self.call("GET", path, shape, status=status, page=page, limit=limit)

    async def scheduled_on(
        self, ticket_id: str, *, status: Status | None = None
    ) -> list[ScheduledMessage]:
        path = f"/scheduled-messages/by-ticket/{escaped(ticket_id)}"
        return (await self.call("GET", path, Results[ScheduledMessage], status=status)).results

    async def scheduled_history(self, id: str) -> list[HistoryEntry]:
        path = f"/scheduled-messages/history/{escaped(id)}"
        return (await self.call("GET", path, Results[HistoryEntry])).results

    async def check_ticket(self, ticket_id: str) -> TicketCheck:
        path = f"/scheduled-messages/check-ticket/{escaped(ticket_id)}"
        return await self.call("GET", path, TicketCheck)
