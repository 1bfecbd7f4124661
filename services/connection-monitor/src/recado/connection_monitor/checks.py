"""Checks each account's connection once per interval, spreading the accounts over the interval."""

import asyncio
import random
from collections import defaultdict
from datetime import datetime, timedelta
from functools import partial

import structlog

from recado.connection_monitor.settings import Settings
from recado.connection_monitor.upkeep import Upkeep
from recado.domain.accounts.account import Account
from recado.domain.gateway import INSTANCE_CAUSES, Instance, SeenConnection
from recado.runtime.background import Background
from recado.store import accounts, periodic
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts import connection, holds
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core

log = structlog.get_logger()

Owned = tuple[str, Account]
OUTAGE_PROBES = 3
TRIES = 3
# Some gateways limit checks by the hour. A send's answer finds their faults sooner anyway.
_ROUNDS_PER_COSTLY_CHECK = 10
# A gateway's outage probes run under this name, which is no instance's.
_PROBES = ""


class Checks:
    def __init__(self, core: Core, gateways: Gateways, upkeep: Upkeep, settings: Settings) -> None:
        self._core = core
        self._gateways = gateways
        self._interval = settings.connection_check_seconds
        self._upkeep = upkeep
        self._slots = defaultdict[str, Shares](lambda: Shares(settings.check_concurrency))
        # Each instance has its own task, so a check that waits for the gateway or for its tenant's
        # lock delays no other.
        self._running = Background[Instance]("check", Unavailable)
        self.stop = self._running.stop
        self._has_run = False

    async def check_due_accounts(self) -> None:
        database = self._core.database
        try:
            start, stop = await periodic.record_run(
                database, "connection-check", timedelta(seconds=self._interval)
            )
            due = await self._accounts_between(start, stop)
            urgent = await accounts.in_need_of_a_check(database, start)
        except Unavailable as error:
            log.warning("postgres_unavailable", reason=str(error))
            return
        self._has_run = True
        held = defaultdict[str, list[Owned]](list)
        for owned in urgent:
            if _is_outage(owned[1].last_seen) and owned[1].abilities.connection_check:
                held[owned[1].gateway].append(owned)
        fresh = [owned for owned in urgent if owned[1].connection != "unreachable"]
        if int(start.timestamp() / self._interval) % _ROUNDS_PER_COSTLY_CHECK:
            due = [owned for owned in due if owned[1].needs_check]
        self.start_all(due + fresh, stop)
        for gateway, its in held.items():
            self._running.start(Instance(gateway, _PROBES), partial(self._probe_outage, its, stop))

    async def _accounts_between(self, start: datetime, stop: datetime) -> list[Owned]:
        database = self._core.database
        first, last = start.timestamp() / self._interval, stop.timestamp() / self._interval
        # A monitor that has just started may have missed any account's webhook.
        if last - first >= 1 or not self._has_run:
            return await accounts.in_phase(database, 0, 1)
        first, last = first % 1, last % 1
        if first <= last:
            return await accounts.in_phase(database, first, last)
        ending = await accounts.in_phase(database, first, 1)
        return ending + await accounts.in_phase(database, 0, last)

    async def _probe_outage(self, held: list[Owned], now: datetime) -> None:
        """Checks a few of the accounts that an outage holds, and the rest if the gateway is up."""
        random.shuffle(held)
        seen = await asyncio.gather(*(self._check_in_turn(*it, now) for it in held[:OUTAGE_PROBES]))
        if any(it is not None and not _is_outage(it) for it in seen):
            self.start_all(held[OUTAGE_PROBES:], now)

    def start_all(self, accounts: list[Owned], now: datetime) -> None:
        for tenant, account in accounts:
            check = partial(self._check_in_turn, tenant, account, now)
            self._running.start(account.place, check, tenant=tenant, account=account.id)

    async def _check_in_turn(
        self, tenant: str, account: Account, now: datetime
    ) -> SeenConnection | None:
        async with self._slots[account.gateway].taken(tenant):
            try:
                seen = await self.check(tenant, account, always_record=False)
            except Unavailable:
                return None
            if seen in ("open", "disconnected"):
                self._upkeep.start(tenant, account, now)
            return seen

    async def check(self, tenant: str, account: Account, *, always_record: bool) -> SeenConnection:
        """`always_record` stores even an unchanged result, so an older check cannot overrule it."""
        for _ in range(TRIES):
            check = await connection.check_connection(self._gateways, account.place)
            # An operator's hold also counts as news, in case `recado release` was cut short.
            is_news = check.connection != account.last_seen or "operator" in account.holds
            if not (
                always_record or is_news or (account.distrust_until and check.connection != "open")
            ):
                break
            if await self._core.run(
                tenant, partial(holds.record_check, account_id=account.id, check=check)
            ):
                break
        return check.connection


def _is_outage(seen: SeenConnection | None) -> bool:
    """Whether the check found a fault of the whole gateway, and not of one instance."""
    return seen not in (None, "open", *INSTANCE_CAUSES)
