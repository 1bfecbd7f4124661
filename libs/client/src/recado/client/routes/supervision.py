"""Messages of either origin, and usage. The client's own `account_id` narrows none of these."""

from collections.abc import AsyncGenerator
from typing import TypedDict, Unpack

from ...contracts.answers import CursorPage, HistoryEntry, Results
from ...contracts.supervision import DailyUsage, MessageRecord
from ...contracts.words import Origin, Status
from ..calls import Calls, Moment, escaped

# `from` is a keyword of Python.
_ON_THE_WIRE = {"since": "from", "until": "to"}


class MessageFilters(TypedDict, total=False):
    number: str | None
    ticket_id: str | None
    account_id: str | None
    author_id: str | None
    status: Status | None
    origin: Origin | None
    campaign_id: str | None
    reference: str | None
    since: Moment | None
    until: Moment | None


class SupervisionRoutes(Calls):
    async def messages(
        self, *, cursor: str | None = None, limit: int = 50, **filters: Unpack[MessageFilters]
    ) -> CursorPage[MessageRecord]:
        """Newest first. They are all authors' for a supervisor, and otherwise the caller's."""
        query = {_ON_THE_WIRE.get(name, name): value for name, value in filters.items()}
        query |= {"cursor": cursor, "limit": limit}
        return await self._request("GET", "/messages", CursorPage[MessageRecord], None, query)

    async def iter_messages(
        self, *, page_size: int = 100, **filters: Unpack[MessageFilters]
    ) -> AsyncGenerator[MessageRecord]:
        """The messages of all the pages."""
        cursor = None
        while True:
            page = await self.messages(cursor=cursor, limit=page_size, **filters)
            for message in page.results:
                yield message
            if (cursor := page.meta.next) is None:
                return

    async def message(self, id: str) -> MessageRecord:
        return await self.call("GET", f"/messages/{escaped(id)}", MessageRecord)

    async def message_history(self, id: str) -> list[HistoryEntry]:
        path = f"/messages/{escaped(id)}/history"
        return (await self.call("GET", path, Results[HistoryEntry])).results

    async def cancel_message(self, id: str) -> MessageRecord:
        """Cancels anyone's message as a supervisor. Its author is notified."""
        return await self.call("POST", f"/messages/{escaped(id)}/cancel", MessageRecord)

    async def usage(
        self,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        account_id: str | None = None,
    ) -> list[DailyUsage]:
        """By day and account. By default, this month so far."""
        query = {"from": since, "to": until, "account_id": account_id}
        return (await self._request("GET", "/usage", Results[DailyUsage], None, query)).results
