"""The dispatcher's passes. Those that a loop runs return the seconds until they are next needed."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from math import inf
from typing import Any

import structlog

from recado.dispatcher.settings import Settings
from recado.runtime.kafka import Publisher, Topics
from recado.store import outbox, periodic, pruning, timers
from recado.store.database import Unavailable
from recado.store.tables import ACCOUNTS, MESSAGES, TENANTS, Table
from recado.usecases import fences, holds
from recado.usecases.core import Core
from recado.usecases.offers import offer_records
from recado.usecases.timers import attend_to
from recado.usecases.tx import Tx
from recado.usecases.waiting import LOOK_AHEAD, OFFER_LEASE

log = structlog.get_logger()

OFFERS_PER_PASS = 2000
TIMERS_PER_PASS = 500
ACCOUNTS_PER_SWEEP = 100_000
FENCE_SECONDS_PER_PASS = 0.5
# Offers go out at least this far ahead, and in groups that reach to LOOK_AHEAD.
LEAST_AHEAD = LOOK_AHEAD / 2
OTHER_RELAY_SECONDS = 0.05


class Passes:
    def __init__(self, core: Core, publisher: Publisher, settings: Settings) -> None:
        self._core = core
        self._database = core.database
        self._publisher = publisher
        self._settings = settings
        self._topics = Topics(settings.topic_prefix)

    async def relay(self) -> float:
        more = await outbox.relay(
            self._database, partial(self._publisher.publish, self._topics.events)
        )
        return OTHER_RELAY_SECONDS if more is None else 0 if more else inf

    async def offer(self) -> float:
        now, due = await timers.next_offer(self._database)
        if due is None or due > now + LOOK_AHEAD:
            return _seconds_until(due and due - LEAST_AHEAD, now)
        offers = await timers.lease_offers(
            self._database, OFFERS_PER_PASS, ahead=LOOK_AHEAD, lease=OFFER_LEASE
        )
        await self._publisher.publish(self._topics.send_due, offer_records(offers))
        return 0 if len(offers) == OFFERS_PER_PASS else (LOOK_AHEAD - LEAST_AHEAD).total_seconds()

    async def fire_timers(self) -> float:
        now, due = await timers.next_timers(self._database)
        fired = 0
        if _has_come(due[MESSAGES], now):
            fired += await self._fire(MESSAGES, attend_to)
        if _has_come(due[ACCOUNTS], now):
            fired += await self._fire(ACCOUNTS, holds.reconcile)
        if _has_come(due[TENANTS], now):
            tenants = await timers.lease_timers(self._database, TENANTS, TIMERS_PER_PASS)
            await asyncio.gather(
                *(fences.catch_up(self._core, name, FENCE_SECONDS_PER_PASS) for name, _ in tenants)
            )
        # A timer that has come but could not be leased is locked by someone who is changing it.
        return 0 if fired else max(0.002, min(_seconds_until(at, now) for at in due.values()))

    async def _fire(self, table: Table[Any], use_case: Callable[[Tx, str], object]) -> int:
        due = await timers.lease_timers(self._database, table, TIMERS_PER_PASS)

        def run(tenant: str, row_id: str) -> asyncio.Future[object]:
            return self._core.run(tenant, lambda tx: use_case(tx, row_id), "timers")

        results = await asyncio.gather(*(run(*ref) for ref in due), return_exceptions=True)
        for (tenant, row_id), result in zip(due, results, strict=True):
            if isinstance(result, Exception) and not isinstance(result, Unavailable):
                log.error(
                    "timer_failed", table=table.name, tenant=tenant, id=row_id, exc_info=result
                )
        return len(due)

    async def sweep(self) -> None:
        """The backstop. A stale claim needs none: it wakes its account like anything else."""
        await periodic.record_run(
            self._database, "sweep", timedelta(seconds=self._settings.sweep_seconds)
        )
        await self._database.end_frozen_holders()
        await timers.offer_overdue(self._database, ACCOUNTS_PER_SWEEP)

    async def prune(self) -> None:
        settings = self._settings
        await periodic.record_run(
            self._database, "prune", timedelta(seconds=settings.prune_seconds)
        )
        deleted = await pruning.prune(
            self._database,
            frames=timedelta(hours=settings.frame_retention_hours),
            uploads=timedelta(days=settings.media_retention_days),
        )
        if any(deleted.values()):
            log.info("pruned", **deleted)


def _has_come(at: datetime | None, now: datetime) -> bool:
    return at is not None and at <= now


def _seconds_until(at: datetime | None, now: datetime) -> float:
    return inf if at is None else (at - now).total_seconds()
