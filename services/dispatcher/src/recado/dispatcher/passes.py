"""The dispatcher's passes. Those that a loop runs return the seconds until they are next needed."""

import asyncio
from datetime import timedelta
from functools import partial
from math import inf

import structlog

from recado.dispatcher.settings import Settings
from recado.runtime.kafka import Publisher, Topics
from recado.store import objects, outbox, packing, periodic, pruning, timers
from recado.store.database import WORK_SECONDS
from recado.usecases.plumbing.core import Core
from recado.usecases.queues.offers import LOOK_AHEAD, OFFER_LEASE, offer_records
from recado.usecases.tenants import retention

log = structlog.get_logger()

OFFERS_PER_PASS = 2000
ACCOUNTS_PER_SWEEP = 100_000
# An offer goes out at least this long before it is due, with all those due within LOOK_AHEAD.
LEAST_AHEAD = LOOK_AHEAD / 2
# A replica that meets another's relay leaves the work to it for this long.
STAND_BY_SECONDS = 0.4
# An object that has no row after this long will never get one.
LONGEST_UPLOAD = timedelta(days=1)


class Passes:
    def __init__(self, core: Core, publisher: Publisher, settings: Settings) -> None:
        self._database = core.database
        self._files = core.files
        self._publisher = publisher
        self._settings = settings
        self._topics = Topics(settings.topic_prefix)
        self._sweep_interval = timedelta(seconds=settings.sweep_seconds)

    async def relay(self) -> float:
        more = await outbox.relay(
            self._database, partial(self._publisher.publish, self._topics.events)
        )
        if more is None:
            await asyncio.sleep(STAND_BY_SECONDS)
        return inf if more is False else 0

    async def offer(self) -> float:
        now, due = await timers.next_offer(self._database)
        if due is None:
            return inf
        if due > now + LOOK_AHEAD:
            return (due - LEAST_AHEAD - now).total_seconds()
        offers = await timers.lease_offers(
            self._database, OFFERS_PER_PASS, ahead=LOOK_AHEAD, lease=OFFER_LEASE
        )
        await self._publisher.publish(self._topics.send_due, offer_records(offers))
        return 0 if len(offers) == OFFERS_PER_PASS else (LOOK_AHEAD - LEAST_AHEAD).total_seconds()

    async def sweep(self) -> None:
        """Offers overdue accounts again. An unanswered claim makes its account due by itself."""
        await periodic.record_run(self._database, "sweep", self._sweep_interval)
        await self._database.end_frozen_holders()
        await timers.offer_overdue(self._database, ACCOUNTS_PER_SWEEP)

    async def pack(self) -> None:
        since, _ = await periodic.record_run(self._database, "pack", self._sweep_interval)
        # A row's time is from before its commit, so it may be older than the previous run.
        await packing.pack(self._database, since - timedelta(seconds=WORK_SECONDS))

    async def prune(self) -> None:
        settings = self._settings
        await periodic.record_run(
            self._database, "prune", timedelta(seconds=settings.prune_seconds)
        )
        frames = timedelta(hours=settings.frame_retention_hours)
        uploads = timedelta(days=settings.media_retention_days)
        deleted = await pruning.prune(self._database, frames=frames, uploads=uploads)
        default = timedelta(settings.retention_days) if settings.retention_days else None
        deleted["ended"] = await retention.delete_old(self._database, default)
        if any(deleted.values()):
            log.info("pruned", **deleted)
        if swept := await objects.sweep(self._files, min(uploads, LONGEST_UPLOAD)):
            log.info("pruned", objects=swept)

    async def delete_objects(self) -> None:
        await objects.delete_marked(self._files)
