"""What a replica lets each tenant's requests take of its memory, disk and worker processes."""

import asyncio
from contextlib import AsyncExitStack
from math import ceil

from recado.contracts.limits import KIB, MIB
from recado.domain.refusal import Refusal
from recado.store.rates import Rates
from recado.store.shares import Shares

# A request takes this much memory before it has a body or an answer.
REQUEST_BYTES = 28 * KIB
# Parsed, JSON takes up to this many times the memory of its text.
PARSED_GROWTH = 24
WORKERS = 2
WAIT_SECONDS = 60


class Admission:
    def __init__(self, requests_per_second: float) -> None:
        self._rates = Rates(requests_per_second)
        # This covers requests under way, with their bodies and answers. A request that waited
        # for a share would take memory too, so one that finds no room is refused at once.
        self._memory = Shares(160 * MIB, 96 * MIB)
        self.parsed_bodies = Shares(96 * MIB)
        self.disk = Shares(2048 * MIB, 768 * MIB)
        self.workers = Shares(WORKERS, 1)
        # A short list or a small file does not wait behind a long list.
        self.quick_workers = Shares(WORKERS, 1)

    def count_request(self, tenant: str) -> None:
        if seconds := self._rates.wait_for(tenant):
            most = self._rates.per_second
            raise Refusal(
                "rateLimited",
                f"The tenant is over its {most:,g} requests a second. Slow down; the operator can "
                "raise RECADO_TENANT_REQUESTS_PER_SECOND.",
                "requestsPerSecond",
                most=most,
                retry_after=ceil(seconds),
            )

    def hold(self, held: AsyncExitStack, tenant: str, size: int, *, always: bool = False) -> None:
        """Takes memory until `held` ends. With `always`, it takes it even past the share."""
        if not (always or self._memory.has_room(tenant, size)):
            if self._memory.is_within_share(tenant, size):
                raise Refusal("unavailable", "This replica is full just now; try again.")
            raise _too_many_at_once()
        self._memory.take(tenant, size)
        held.callback(self._memory.give_back, tenant, size)


async def wait_for(held: AsyncExitStack, shares: Shares, tenant: str, amount: int = 1) -> None:
    """Takes a share until `held` ends, unless the tenant's earlier requests take too long."""
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            await held.enter_async_context(shares.taken(tenant, amount))
    except TimeoutError:
        raise _too_many_at_once() from None


def _too_many_at_once() -> Refusal:
    detail = (
        "The tenant has too many requests, or too many large ones, under way. Send fewer at once."
    )
    return Refusal("rateLimited", detail, "requestsAtOnce", retry_after=1)
