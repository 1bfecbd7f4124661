"""An account's queue as a whole. A method's `account_id` takes the place of the client's."""

from ...contracts.answers import Results
from ...contracts.queue import Cleared, HourlySends, QueueSettings, QueueStats
from ..calls import Calls, Moment


class QueueRoutes(Calls):
    async def stats(self, *, account_id: str | None = None) -> QueueStats:
        return await self.call("GET", "/whatsapp/queue/stats", QueueStats, account_id=account_id)

    async def activity(self, *, account_id: str | None = None) -> list[HourlySends]:
        """Jobs sent in each of the last 24 hours."""
        path, shape = "/whatsapp/queue/activity", Results[HourlySends]
        return (await self.call("GET", path, shape, account_id=account_id)).results

    async def pause(
        self, *, until: Moment | None = None, account_id: str | None = None
    ) -> QueueStats:
        path = "/whatsapp/queue/pause"
        return await self.call("POST", path, QueueStats, until=until, account_id=account_id)

    async def resume(self, *, account_id: str | None = None) -> QueueStats:
        return await self.call("POST", "/whatsapp/queue/resume", QueueStats, account_id=account_id)

    async def clear(self, *, account_id: str | None = None, key: str | None = None) -> int:
        path = "/whatsapp/queue/clear"
        return (await self._post_once(path, Cleared, None, key, account_id=account_id)).cleared

    async def queue_settings(self, *, account_id: str | None = None) -> QueueSettings:
        return await self.call("GET", "/whatsapp/settings", QueueSettings, account_id=account_id)

    async def change_queue_settings(
        self, changes: QueueSettings, *, account_id: str | None = None
    ) -> QueueSettings:
        path = "/whatsapp/settings"
        return await self.call("PATCH", path, QueueSettings, changes, account_id=account_id)
