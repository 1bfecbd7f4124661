"""Keeps looking for unconfirmed sends in the gateway's history, since a call may land late."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from recado.domain.accounts.account import Account
from recado.domain.messages.message import Message
from recado.runtime.background import Background
from recado.store import timers
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts.history import sent_after
from recado.usecases.gateways.registry import Gateways
from recado.usecases.messages import unconfirmed
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx

LOOKUPS_PER_PASS = 500
LOOKUPS_AT_ONCE = 50


class Lookups:
    def __init__(self, core: Core, gateways: Gateways) -> None:
        self._core = core
        self._gateways = gateways
        self._reads = Shares(LOOKUPS_AT_ONCE)
        self._slots = defaultdict[str, Shares](lambda: Shares(LOOKUPS_AT_ONCE))
        self._running = Background[timers.Ref]("look_up", Unavailable)
        self.stop = self._running.stop

    async def look_up_unconfirmed(self) -> None:
        with suppress(Unavailable):
            while due := await timers.lease_lookups(self._core.database, LOOKUPS_PER_PASS):
                for ref in due:
                    self._running.start(ref, partial(self._look_up, *ref), tenant=ref[0])
                if len(due) < LOOKUPS_PER_PASS:
                    break

    async def _look_up(self, tenant: str, message_id: str) -> None:
        def load(tx: Tx) -> tuple[Message, Account]:
            message = tx.message(message_id)
            return message, tx.account_of(message)

        async with self._reads.taken(tenant):
            message, account = await self._core.read(tenant, load)
        since = message.unconfirmed_since
        if since is None or account.removed or not account.had_its_instance_at(since):
            return
        async with self._slots[account.gateway].taken(tenant):
            gateway = await self._gateways.get(account.gateway)
            if history := await sent_after(self._core, gateway, account.place, since):
                await self._core.run(
                    tenant, lambda tx: unconfirmed.consider_records(tx, message_id, history)
                )
