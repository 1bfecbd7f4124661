"""The feed, as a host polls it."""

from tests.support.inbox import includes
from tests.support.tenant import data
from tests.support.waiting import eventually


class Feed:
    def __init__(self, tenant, **query):
        self._tenant, self._query = tenant, query
        self.after = None
        self.events = []

    async def poll(self):
        """Reads to the end, and returns the events that are new."""
        known = len(self.events)
        while True:
            query = self._query | ({"after": self.after} if self.after else {})
            page = data(await self._tenant.api.get("/events", params=query))
            self.events += page["results"]
            self.after = page["meta"]["next"]
            if not page["meta"]["more"]:
                return self.events[known:]

    async def has(self, type, count=1, **fields):
        """Waits for that many events of the type with those data, and returns all that match."""
        __tracebackhide__ = True

        async def check():
            await self.poll()
            found = [it for it in self.events if includes(it, {"type": type, "data": fields})]
            assert len(found) >= count, f"{type} with {fields} is not among {self.events[-10:]}"
            return [it["data"] for it in found]

        return await eventually(check, timeout=40)


async def whole_feed(tenant, **query):
    return await Feed(tenant, **query).poll()
