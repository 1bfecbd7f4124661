"""Keeps looking for unconfirmed sends in the gateway's history, since a call may land late."""

import asyncio
from contextlib import suppress

from recado.domain.accounts import Account
from recado.domain.messages import Message
from recado.evolution.client import Gateway
from recado.store import timers
from recado.store.database import Unavailable
from recado.usecases import outcomes
from recado.usecases.core import Core
from recado.usecases.history import sent_after
from recado.usecases.tx import Tx

LOOKUPS_PER_PASS = 50


class Lookups:
    def __init__(self, core: Core, gateway: Gateway) -> None:
        self._core = core
        self._gateway = gateway

    async def look_up_unconfirmed(self) -> None:
        with suppress(Unavailable):
            while due := await timers.lease_lookups(self._core.database, LOOKUPS_PER_PASS):
                await asyncio.gather(*(self._look_up(*ref) for ref in due))
                if len(due) < LOOKUPS_PER_PASS:
                    break

    async def _look_up(self, tenant: str, message_id: str) -> None:
        def load(tx: Tx) -> tuple[Message, Account]:
            message = tx.message(message_id)
            return message, tx.account(message.account_id or "")

        message, account = await self._core.read(tenant, load)
        since = message.doubted_since
        # Another instance's history says nothing of this send.
        if since is None or account.removed or since < account.bound_at:
            return
        if history := await sent_after(self._core, self._gateway, account.instance, since):
            await self._core.run(
                tenant, lambda tx: outcomes.consider_sightings(tx, message_id, history)
            )
