"""Runs errands: what must be done before a claim, such as fetching a file or reading replies.

The sender waits only briefly for an errand, so that a slow one does not hold up the queue.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

import structlog

from recado.domain.messages.errands import (
    Errand,
    FetchMedia,
    InspectInstance,
    ReadReplies,
)
from recado.store.database import Unavailable
from recado.usecases.accounts import history, instances
from recado.usecases.gateways.registry import Gateways
from recado.usecases.media.fetched import bring_back
from recado.usecases.plumbing.core import Core
from recado.whatsapp_sender.fetches import Fetches, NoRoom

log = structlog.get_logger()

# The sender waits this long. If the errand takes longer, later messages may overtake its message.
_READ_WAIT_SECONDS = 2.0
_FETCH_WAIT_SECONDS = 0.5
# A run of slow files must not add up to a long wait for the text behind them.
_FURTHER_WAIT_SECONDS = 0.05
_FETCHES_PER_ACCOUNT_AND_HOST = 32
_PAUSE_AFTER_TROUBLE_SECONDS = 1.0

AccountKey = tuple[str, str]


class _OfAccount:
    def __init__(self) -> None:
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self.slots_by_host = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(_FETCHES_PER_ACCOUNT_AND_HOST)
        )


class Errands:
    def __init__(self, core: Core, gateways: Gateways, fetches: Fetches) -> None:
        self._core = core
        self._gateways = gateways
        self._fetches = fetches
        self._running: dict[AccountKey, _OfAccount] = {}

    def slow(self, account: AccountKey) -> Collection[str]:
        """The keys of the account's errands that the sender has stopped waiting for."""
        running = self._running.get(account)
        return frozenset(running.tasks) if running else ()

    async def run(self, tenant: str, errand: Errand, when_late: Callable[[], None]) -> None:
        """Waits briefly. A slower errand goes on, and `when_late` is called at its end."""
        running = self._running.setdefault((tenant, errand.account.id), _OfAccount())
        seconds = _READ_WAIT_SECONDS
        if isinstance(errand, FetchMedia):
            seconds = _FURTHER_WAIT_SECONDS if running.tasks else _FETCH_WAIT_SECONDS
        task = running.tasks[errand.key] = asyncio.create_task(self._run(tenant, errand, running))
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            task.add_done_callback(lambda _: when_late())

    async def abandon(self) -> None:
        """Whoever serves the accounts next starts their errands again."""
        tasks = [task for running in self._running.values() for task in running.tasks.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _run(self, tenant: str, errand: Errand, running: _OfAccount) -> None:
        core, account = self._core, errand.account
        try:
            gateway = await self._gateways.get(account.gateway)
            match errand:
                case InspectInstance():
                    await instances.inspect_account(core, gateway, tenant, account)
                case ReadReplies():
                    await history.read_history(core, gateway, tenant, account)
                case FetchMedia():
                    async with running.slots_by_host[errand.host]:
                        await self._fetches.fetch(tenant, errand)
        except Exception as error:
            if not isinstance(error, Unavailable | NoRoom):
                log.exception("errand_failed", tenant=tenant, account=account.id)
            await asyncio.sleep(_PAUSE_AFTER_TROUBLE_SECONDS)  # The next claim asks for it again.
        finally:
            del running.tasks[errand.key]
            if not running.tasks:
                del self._running[tenant, account.id]
            if isinstance(errand, FetchMedia) and errand.message.campaign_id is None:
                with suppress(Unavailable):  # The message then comes back at its own time.
                    await core.run(tenant, partial(bring_back, message_id=errand.message.id))
