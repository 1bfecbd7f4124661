"""The tenant's events, in the order of their commits."""

import asyncio
from collections.abc import AsyncGenerator, Collection

from ...contracts.endpoints import FeedPage
from ..calls import Calls, Moment


class FeedRoutes(Calls):
    async def feed(
        self,
        *,
        after: str | None = None,
        since: Moment | None = None,
        types: str | Collection[str] | None = None,
        limit: int = 100,
    ) -> FeedPage:
        """One page: after an earlier page's `meta.next`, since a time, or from the oldest kept."""
        names = types if types is None or isinstance(types, str) else ",".join(types)
        query = {"after": after, "from": since, "type": names, "limit": limit}
        return await self._request("GET", "/events", FeedPage, None, query)

    async def iter_feed(
        self,
        *,
        after: str | None = None,
        since: Moment | None = None,
        types: str | Collection[str] | None = None,
        page_size: int = 100,
        poll_seconds: float | None = None,
    ) -> AsyncGenerator[FeedPage]:
        """Pages up to the present, or without end if `poll_seconds` is given.

        An empty page is yielded too, because its `meta.next` is further from expiring.
        """
        while True:
            page = await self.feed(after=after, since=since, types=types, limit=page_size)
            after, since = page.meta.next, None
            yield page
            if not page.meta.more:
                if poll_seconds is None:
                    return
                await asyncio.sleep(poll_seconds)
