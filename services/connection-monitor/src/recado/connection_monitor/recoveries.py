"""Settles and releases the accounts that are held as `recovering`."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

from recado.domain.accounts.account import Account
from recado.domain.recovery.recovery import Recovery
from recado.evolution.client import Gateway
from recado.runtime.background import Background
from recado.store import accounts, recovery
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.plumbing.core import Core
from recado.usecases.recovery.settling import settle

# Meanwhile senders report their calls, commands are read again, and the gateway stores its sends.
SETTLE_AFTER = timedelta(seconds=3)
# A history that fails for this long is taken to say nothing.
PATIENCE = timedelta(seconds=15)


class Recoveries:
    def __init__(self, core: Core, gateway: Gateway, concurrency: int) -> None:
        self._core = core
        self._gateway = gateway
        self._slots = Shares(concurrency)
        self._running = Background[tuple[str, str]]("settle", Unavailable)
        self.stop = self._running.stop

    async def settle_held_accounts(self) -> None:
        database = self._core.database
        with suppress(Unavailable):
            if not await accounts.is_any_recovering(database):
                return
            state = await recovery.state(database)
            if state.awaits_operator or not state.is_checked:
                return
            found = await recovery.latest(database)
            if found is None or state.now < state.opened_at + SETTLE_AFTER:
                return
            patient = state.now < state.opened_at + PATIENCE
            for tenant, account in await accounts.recovering(database):
                run = partial(self._settle, tenant, account, found, patient)
                self._running.start((tenant, account.id), run, tenant=tenant, account=account.id)

    async def _settle(self, tenant: str, account: Account, found: Recovery, patient: bool) -> None:
        async with self._slots.taken(tenant):
            await settle(self._core, self._gateway, tenant, account, found, patient=patient)
