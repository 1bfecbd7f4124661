"""Fires what has fallen due. Each tenant's timers run apart, so none waits for another's."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import structlog

from recado.runtime.background import Background
from recado.store import timers
from recado.store.database import Unavailable
from recado.store.tables import ACCOUNTS, CAMPAIGNS, MESSAGES, TENANTS, Table
from recado.usecases.accounts import holds
from recado.usecases.campaigns import campaign_control
from recado.usecases.messages import bulk_cancels
from recado.usecases.messages.message_timers import attend_to
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx

log = structlog.get_logger()

TIMERS_PER_LEASE = 500
BULK_CANCEL_SECONDS_PER_PASS = 0.5
# While a due timer cannot be leased, the loop looks for other due timers this often.
_LOOK_AGAIN_SECONDS = 0.05


class Timers:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._firing = {
            table: Background[str]("timer", Unavailable) for table in timers.WITH_TIMERS
        }

    async def fire(self) -> float:
        """One pass. Returns the seconds until the next is needed."""
        database = self._core.database
        now, due = await timers.next_timers(database)
        left = {
            table: inf if at is None else (at - now).total_seconds() for table, at in due.items()
        }
        if left[MESSAGES] <= 0:
            busy = self._firing[MESSAGES].busy
            leased = await timers.lease_message_timers(database, TIMERS_PER_LEASE, busy)
            self._start(MESSAGES, leased, attend_to)
        if left[ACCOUNTS] <= 0:
            leased = await timers.lease_timers(database, ACCOUNTS, TIMERS_PER_LEASE)
            self._start(ACCOUNTS, leased, holds.reconcile)
        if left[CAMPAIGNS] <= 0:
            leased = await timers.lease_timers(database, CAMPAIGNS, TIMERS_PER_LEASE)
            self._start(CAMPAIGNS, leased, campaign_control.end_pause)
        if left[TENANTS] <= 0:
            for tenant, _ in await timers.lease_timers(database, TENANTS, TIMERS_PER_LEASE):
                catch_up = partial(
                    bulk_cancels.catch_up, self._core, tenant, BULK_CANCEL_SECONDS_PER_PASS
                )
                self._firing[TENANTS].start(tenant, catch_up, tenant=tenant)
        soonest = min(left.values())
        return _LOOK_AGAIN_SECONDS if soonest <= 0 else max(0.002, soonest)

    def stop(self) -> None:
        for firing in self._firing.values():
            firing.stop()

    def _start(
        self, table: Table[Any], leased: list[timers.Ref], use_case: Callable[[Tx, str], object]
    ) -> None:
        by_tenant = defaultdict(list)
        for tenant, row_id in leased:
            by_tenant[tenant].append(row_id)
        for tenant, row_ids in by_tenant.items():
            self._firing[table].start(tenant, partial(self._run, table, tenant, row_ids, use_case))

    async def _run(
        self,
        table: Table[Any],
        tenant: str,
        row_ids: list[str],
        use_case: Callable[[Tx, str], object],
    ) -> None:
        def run(row_id: str) -> asyncio.Future[object]:
            return self._core.run(tenant, lambda tx: use_case(tx, row_id), "timers")

        results = await asyncio.gather(*map(run, row_ids), return_exceptions=True)
        for row_id, result in zip(row_ids, results, strict=True):
            if isinstance(result, Exception) and not isinstance(result, Unavailable):
                log.error(
                    "timer_failed", table=table.name, tenant=tenant, id=row_id, exc_info=result
                )
