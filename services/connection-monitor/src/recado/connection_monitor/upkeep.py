"""After an account's check, inspects its instance, sets its webhook and reads its history."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import partial

from recado.connection_monitor.settings import Settings
from recado.domain.accounts.account import Account
from recado.domain.gateway import Instance
from recado.runtime.background import Background
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts import history, instances
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core

# Where recado gets the webhook, it reads the history only to find events that were lost.
_READ_BEHIND_WEBHOOK = timedelta(minutes=5)
# Checks do not come at exact intervals, so a read may be early by this fraction of one.
_EARLY_FRACTION = 0.25


class Upkeep:
    """Each account has its own task, so that a long read of its history delays no check."""

    def __init__(
        self, core: Core, gateways: Gateways, webhooks: Webhooks, settings: Settings
    ) -> None:
        self._core = core
        self._gateways = gateways
        self._webhooks = webhooks
        self._interval = timedelta(seconds=settings.connection_check_seconds)
        self._slots = defaultdict[str, Shares](lambda: Shares(settings.check_concurrency))
        self._running = Background[Instance]("upkeep", Unavailable)
        self.stop = self._running.stop

    def start(self, tenant: str, account: Account, now: datetime) -> None:
        run = partial(self._run, tenant, account, now)
        self._running.start(account.place, run, tenant=tenant, account=account.id)

    async def _run(self, tenant: str, account: Account, now: datetime) -> None:
        async with self._slots[account.gateway].taken(tenant):
            core, gateway = self._core, await self._gateways.get(account.gateway)
            if account.inspect_at is None or account.inspect_at <= now:
                await instances.inspect_account(core, gateway, tenant, account)
            webhook = (await self._webhooks.keep(tenant, account)).webhook
            if self._is_read_due(account, now, has_webhook=webhook == account.webhook == "recado"):
                await history.read_history(core, gateway, tenant, account)

    def _is_read_due(self, account: Account, now: datetime, *, has_webhook: bool) -> bool:
        """Opt-outs cover the whole tenant, so an account that sends nothing is read too."""
        hearing = account.hearing
        if account.settings.host_handles_replies or not account.abilities.history:
            return False
        if hearing.read_at is None or hearing.failing_since is not None:
            return True
        interval = max(self._interval, _READ_BEHIND_WEBHOOK) if has_webhook else self._interval
        slack = self._interval * _EARLY_FRACTION
        return hearing.read_at + interval - slack <= now
