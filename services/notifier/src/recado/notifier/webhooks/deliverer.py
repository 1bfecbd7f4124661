"""Reads each endpoint's next events from the feed, and posts them.

A Kafka event only names a tenant to look at, as it names a room for the sockets. Endpoints share
their queries in rounds, and nothing else: no round waits for a call.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from secrets import token_hex
from typing import Any

import structlog
from prometheus_client import Histogram

from recado.contracts.frames import tenants_of_key
from recado.domain.endpoints.endpoint import Endpoint
from recado.domain.endpoints.tries import Patience
from recado.notifier.webhooks.outlet import Outlet
from recado.notifier.webhooks.posting import Poster
from recado.runtime.background import Background
from recado.store import deliveries, feed, recovery
from recado.store.database import BEGIN_READING, Unavailable
from recado.store.deliveries import GONE_SECONDS, Key, Retry
from recado.store.feed import Ask, Event, Page
from recado.usecases.endpoints import endpoints
from recado.usecases.plumbing.core import Core

log = structlog.get_logger()
LAG = Histogram(
    "recado_delivery_lag_seconds",
    "From an event until its first attempt at a webhook endpoint begins.",
    buckets=(0.05, 0.1, 0.25, 1, 5, 60, 3600),
)

BEAT_SECONDS = 1
_ROUND_REST_SECONDS = 0.01
_OUTLETS_PER_ROUND = 250
# A tenant's endpoints divide these between them, so that its burst delays no other tenant.
_CALLS_PER_TENANT = 200
_CLOSE_SECONDS = 2
_ABOUT_AN_ENDPOINT = b'"type":"WebhookEndpoint'


class Deliverer:
    def __init__(self, core: Core, poster: Poster, patience: Patience) -> None:
        self._core = core
        self._poster = poster
        self._patience = patience
        self._id = token_hex(8)
        self._outlets: dict[Key, Outlet] = {}
        self._of_tenant: dict[str, list[Outlet]] = {}
        # These may have calls to start. The one that has waited longest is first.
        self._waiting: dict[Outlet, None] = {}
        self._calls: set[asyncio.Task[None]] = set()
        self._news, self._beat_now = asyncio.Event(), asyncio.Event()
        self._turning_off = Background[Key]("turn_off", Unavailable)
        self._share_ends_at = 0.0
        self._first_seq = 0

    def take_events(self, records: Sequence[Any]) -> None:
        if changes := [it for it in records if _ABOUT_AN_ENDPOINT in (it.value or b"")]:
            self._beat_now.set()
        for outlet in self._outlets_for(changes):
            outlet.rests_until = None
        for outlet in (outlets := self._outlets_for(records)):
            outlet.is_behind = True
        self._look_at(outlets)

    def _outlets_for(self, records: Sequence[Any]) -> list[Outlet]:
        keys = {it.key for it in records if it.key} if self._outlets else ()
        tenants = {tenant for key in keys for tenant in tenants_of_key(key)}
        return [it for tenant in tenants for it in self._of_tenant.get(tenant, ())]

    async def keep_share(self) -> None:
        """Saves what has happened, and learns which endpoints are this notifier's."""
        while True:
            self._beat_now.clear()
            try:
                await self._save()
                await self._take_share()
            except Unavailable:
                pass
            except Exception:
                log.exception("webhook_share_failed")  # The sockets can go on all the same.
            # Each waits for its tenant's lock, which must not hold up the next beat.
            for key, outlet in self._outlets.items():
                if outlet.to_turn_off:
                    self._turning_off.start(key, partial(self._turn_off, outlet), tenant=key[0])
            await asyncio.sleep(BEAT_SECONDS / 10)
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECONDS * 0.9):
                    await self._beat_now.wait()

    async def deliver(self) -> None:
        while True:
            await self._news.wait()
            self._news.clear()
            if rooms := self._begin_round():
                await self._serve(rooms)
                await asyncio.sleep(_ROUND_REST_SECONDS)

    async def hand_over(self) -> None:
        """After both loops have ended. What is still under way then is delivered again."""
        if self._calls:
            await asyncio.wait(self._calls, timeout=_CLOSE_SECONDS)
        self._turning_off.stop()
        for call in self._calls:
            call.cancel()
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._save()
                await deliveries.leave(self._core.database, self._id)

    async def _save(self) -> None:
        unsaved = {it: news for it in self._outlets.values() if (news := it.take_unsaved())}
        if not unsaved:
            return
        by_key = {outlet.key: progress for outlet, progress in unsaved.items()}
        try:
            await deliveries.save(self._core.database, by_key, self._first_seq, _now())
        except BaseException:
            for outlet, progress in unsaved.items():
                outlet.give_back(progress)
            raise
        for outlet, progress in unsaved.items():
            outlet.saved(progress)

    async def _turn_off(self, outlet: Outlet) -> None:
        assert outlet.to_turn_off is not None
        (tenant, id), (seen, reason) = outlet.key, outlet.to_turn_off
        await self._core.run(tenant, partial(endpoints.turn_off, seen=seen, reason=reason))
        log.warning("endpoint_turned_off", tenant=tenant, endpoint=id, reason=reason)
        outlet.to_turn_off = None

    async def _take_share(self) -> None:
        began = time.monotonic()
        shares = await deliveries.take_share(self._core.database, self._id, _now())
        self._share_ends_at = began + GONE_SECONDS
        for outlet in self._outlets.values():
            outlet.is_served = False
        for share in shares:
            self._follow_recovery(share.first_seq)
            if share.key not in self._outlets:
                self._outlets[share.key] = Outlet(share, self._patience)
            self._outlets[share.key].follow(share)
        self._keep(it for it in self._outlets.values() if it.is_served or not it.is_idle)
        self._look_at(self._outlets.values())

    def _keep(self, outlets: Iterable[Outlet]) -> None:
        self._outlets, self._of_tenant = {it.key: it for it in outlets}, defaultdict(list)
        for (tenant, _), outlet in self._outlets.items():
            self._of_tenant[tenant].append(outlet)

    def _look_at(self, outlets: Iterable[Outlet]) -> None:
        for outlet in outlets:
            if outlet.is_behind or outlet.has_due_retry:
                self._waiting[outlet] = None
                self._news.set()

    def _begin_round(self) -> dict[Outlet, int]:
        """How many calls each may start. One without room comes back when a call of it ends."""
        rooms, now = dict[Outlet, int](), _now()
        while self._waiting and len(rooms) < _OUTLETS_PER_ROUND:
            del self._waiting[outlet := next(iter(self._waiting))]
            if time.monotonic() < self._share_ends_at and (room := outlet.room(now)):
                rooms[outlet] = room
        if self._waiting:
            self._news.set()
        sharing = Counter(outlet.key[0] for outlet in rooms)
        return {
            it: min(room, _CALLS_PER_TENANT // sharing[it.key[0]]) for it, room in rooms.items()
        }

    async def _serve(self, rooms: dict[Outlet, int]) -> None:
        """Whatever fails here, the next beat finds that the outlets are still behind."""
        try:
            await self._read_and_start(rooms)
        except Unavailable:
            pass
        except Exception:
            if len(rooms) == 1:
                tenant, id = next(iter(rooms)).key
                log.exception("endpoint_not_served", tenant=tenant, endpoint=id)
                return
            for outlet, room in rooms.items():  # One tenant's damaged row must not stop the others.
                await self._serve({outlet: room})

    async def _read_and_start(self, rooms: dict[Outlet, int]) -> None:
        most = {it.key: count for it, room in rooms.items() if (count := it.begin_round(room))}
        retries = await deliveries.lease_retries(self._core.database, most, _now())
        wanted: list[tuple[Outlet, Endpoint, Retry | None, Ask]] = []
        async with self._core.database.connection() as connection:
            await connection.execute(BEGIN_READING)
            state = await recovery.state(connection)
            if not state.is_checked or state.first_seq != self._first_seq:
                raise recovery.Unchecked
            found = await deliveries.endpoints(connection, [it.key for it in rooms])
            for (outlet, room), endpoint in zip(rooms.items(), found, strict=True):
                if endpoint is None or not endpoint.is_on:
                    continue
                outlet.take_settings(endpoint)
                due = retries.get(outlet.key, [])
                wanted += [(outlet, endpoint, it, Ask(outlet.key[0], it.place, 1, 1)) for it in due]
                if room > len(due):
                    wanted.append((outlet, endpoint, None, outlet.ask(endpoint, room - len(due))))
                else:
                    outlet.is_behind = True
            asks = list(dict.fromkeys(ask for *_, ask in wanted))
            pages = dict(zip(asks, await feed.read(connection, asks) if asks else (), strict=True))
            await connection.execute("COMMIT")
        for outlet, endpoint, retry, ask in wanted:
            self._start(outlet, endpoint, retry, pages[ask])
        self._look_at(rooms)

    def _follow_recovery(self, first_seq: int) -> None:
        """After a recovery, each endpoint goes on from where the recovered database has it."""
        if first_seq != self._first_seq:
            self._first_seq = first_seq
            for outlet in self._outlets.values():
                outlet.is_served = False
            self._keep([])

    def _start(self, outlet: Outlet, endpoint: Endpoint, retry: Retry | None, page: Page) -> None:
        if page.is_expired or page.is_blocked:
            line = "events_expired_undelivered" if page.is_expired else "event_of_a_later_release"
            log.warning(line, tenant=outlet.key[0], endpoint=endpoint.id)
        if retry is None:
            events = outlet.take_page(page)
        else:
            events = list(filter(None, [outlet.take_retry(endpoint, retry, page)]))
        now = _now()
        for event in events:
            outlet.begin(event, retry, now)
            call = asyncio.create_task(self._call(outlet, endpoint, event, retry))
            self._calls.add(call)
            call.add_done_callback(self._calls.discard)

    async def _call(
        self, outlet: Outlet, endpoint: Endpoint, event: Event, retry: Retry | None
    ) -> None:
        attempt = await self._poster.post(endpoint, event)
        if retry is None:
            LAG.observe((attempt.began_at - event.time).total_seconds())
        delivery = outlet.end(endpoint, event, retry, attempt, _now())
        if outlet.to_turn_off:
            self._beat_now.set()
        elif not (delivery.succeeded or delivery.next_attempt_at):
            log.warning("event_given_up", tenant=outlet.key[0], endpoint=endpoint.id, id=event.id)
        self._look_at([outlet])


def _now() -> datetime:
    return datetime.now(UTC)
