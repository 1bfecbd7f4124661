"""Divides something scarce, such as connections or bytes of memory, among the tenants."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_Waiter = tuple[int, asyncio.Future[None]]


class Shares:
    """No tenant holds more than `each`, so one alone can never make another wait.

    Tenants that wait are served in turn, and each tenant's own requests in order. A request for
    more than `each` is given `each`.
    """

    def __init__(self, total: int, each: int | None = None) -> None:
        self._free = total
        self._each = each or max(1, total * 2 // 3)
        self._held: dict[str, int] = {}
        self._waiting: dict[str, deque[_Waiter]] = {}

    @asynccontextmanager
    async def taken(self, tenant: str, amount: int = 1) -> AsyncIterator[None]:
        amount = min(amount, self._each)
        if tenant not in self._waiting and self.has_room(tenant, amount):
            self.take(tenant, amount)
        else:
            await self._wait(tenant, amount)
        try:
            yield
        finally:
            self.give_back(tenant, amount)

    def has_room(self, tenant: str, amount: int) -> bool:
        return amount <= self._free and self.is_within_share(tenant, amount)

    def is_within_share(self, tenant: str, amount: int) -> bool:
        return self._held.get(tenant, 0) + amount <= self._each

    def take(self, tenant: str, amount: int) -> None:
        """Takes it whether or not there is room, for a caller that cannot wait."""
        self._free -= amount
        if held := self._held.pop(tenant, 0) + amount:
            self._held[tenant] = held

    def give_back(self, tenant: str, amount: int) -> None:
        self.take(tenant, -amount)
        self._serve()

    async def _wait(self, tenant: str, amount: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tenant, deque()).append((amount, turn))
        try:
            await turn
        except asyncio.CancelledError:
            # It may have been served at the very moment at which it gave up.
            self.give_back(tenant, amount if turn.done() and not turn.cancelled() else 0)
            turn.cancel()
            raise

    def _serve(self) -> None:
        while self._free > 0 and (tenant := self._next_tenant()) is not None:
            queue = self._waiting.pop(tenant)
            amount, turn = queue.popleft()
            if queue:
                self._waiting[tenant] = queue  # It goes behind the others.
            if not turn.cancelled():
                self.take(tenant, amount)
                turn.set_result(None)

    def _next_tenant(self) -> str | None:
        for tenant, queue in self._waiting.items():
            amount, turn = queue[0]
            if turn.cancelled() or self.has_room(tenant, amount):
                return tenant
        return None
