"""After an account's check, inspects its instance, sets its webhook and reads its history."""

from datetime import datetime, timedelta
from functools import partial

from recado.connection_monitor.settings import Settings
from recado.domain.accounts.account import Account
from recado.gateways.evolution.client import Gateway
from recado.runtime.background import Background
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts import history, instances
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.plumbing.core import Core

# Where recado gets the webhook, it reads the history only to find events that were lost.
_READ_BEHIND_WEBHOOK = timedelta(minutes=5)
# Checks do not come at exact intervals, so a read may be early by this fraction of one.
_EARLY_FRACTION = 0.25


class Upkeep:
    """Each account has its own task, so that a long read of its history delays no check."""

    def __init__(
        self, core: Core, gateway: Gateway, webhooks: Webhooks, settings: Settings
    ) -> None:
        self._core = core
        self._gateway = gateway
        self._webhooks = webhooks
        self._interval = timedelta(seconds=settings.connection_check_seconds)
        self._slots = Shares(settings.check_concurrency)
        self._running = Background[str]("upkeep", Unavailable)
        self.stop = self._running.stop

    def start(self, tenant: str, account: Account, now: datetime) -> None:
        run = partial(self._run, tenant, account, now)
        self._running.start(account.instance, run, tenant=tenant, account=account.id)

    async def _run(self, tenant: str, account: Account, now: datetime) -> None:
        core, gateway, instance = self._core, self._gateway, account.instance
        async with self._slots.taken(tenant):
            if account.inspect_at is None or account.inspect_at <= now:
                await instances.inspect_account(core, gateway, tenant, account.id, instance)
            webhook = (await self._webhooks.keep(tenant, account)).webhook
            if self._is_read_due(account, now, has_webhook=webhook == account.webhook == "recado"):
                await history.read_history(core, gateway, tenant, account)

    def _is_read_due(self, account: Account, now: datetime, *, has_webhook: bool) -> bool:
        """Opt-outs cover the whole tenant, so an account that sends nothing is read too."""
        hearing = account.hearing
        if account.settings.host_handles_replies:
            return False
        if hearing.read_at is None or hearing.failing_since is not None:
            return True
        interval = max(self._interval, _READ_BEHIND_WEBHOOK) if has_webhook else self._interval
        slack = self._interval * _EARLY_FRACTION
        return hearing.read_at + interval - slack <= now
