"""How much each tenant may do in a second, as one process sees it."""

import asyncio
from time import monotonic

_FORGET_AT_TENANTS = 10_000


class Rates:
    """A tenant may use a second's worth at once."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        # When all that each tenant has asked for would have been done, at exactly its rate.
        self._done_at: dict[str, float] = {}
        self._forget_at = _FORGET_AT_TENANTS

    def wait_for(self, tenant: str, amount: int = 1) -> float:
        """Counts the amount and returns 0, or else returns the seconds until it is allowed."""
        now, step = monotonic(), amount / self.per_second
        done_at = max(self._done_at.get(tenant, now), now)
        if (early := done_at - now - max(0, 1 - step)) > step / 1000:
            return early
        self._done_at[tenant] = done_at + step
        if len(self._done_at) > self._forget_at:
            self._done_at = {name: at for name, at in self._done_at.items() if at > now}
            self._forget_at = len(self._done_at) + _FORGET_AT_TENANTS
        return 0

    async def pace(self, tenant: str, amount: int) -> None:
        while seconds := self.wait_for(tenant, amount):
            await asyncio.sleep(seconds)
