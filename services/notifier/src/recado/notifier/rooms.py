"""Delivers stored frames to sockets.

A Kafka event only names a room whose frames must be read from Postgres. Live delivery and catching
up therefore work alike, and a missed event only delays a frame.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from prometheus_client import Gauge
from websockets.frames import CloseCode

from recado.contracts.frames import CLOSE_TRY_AGAIN, room_key
from recado.notifier.audiences import Audience
from recado.notifier.listeners import Listener, close
from recado.store import frames, recovery
from recado.store.database import Database, Unavailable
from recado.store.frames import Room

SOCKETS = Gauge("recado_sockets", "Sockets that have joined a room.")

STUCK_SECONDS = 5
# A stuck client gets this long to read up to its close frame.
CLOSE_SECONDS = 15
RETRY_SECONDS = 0.05
# Once all have caught up, the next round waits this long, so that it serves more events.
REST_SECONDS = 0.02
POLL_GROUPS = 8
CURSORS_PER_ROUND = 1000


class TooManySockets(Exception):
    pass


class Rooms:
    """Frames go out in rounds, in each of which a tenant has a bounded turn."""

    def __init__(self, database: Database, sockets_per_tenant: int) -> None:
        self._database = database
        self._sockets_per_tenant = sockets_per_tenant
        self._listeners: defaultdict[bytes, set[Listener]] = defaultdict(set)
        self._audiences: defaultdict[str, Audience] = defaultdict(Audience)
        # These tenants have a listener that is behind. The one that has waited longest is first.
        self._waiting: dict[Audience, None] = {}
        self._news = asyncio.Event()
        self._closing: set[asyncio.Task[None]] = set()
        self._poll_group = 0
        self._first_seq = 0
        self._retry_is_set = False

    @contextmanager
    def admitted(self, tenant: str) -> Iterator[None]:
        audience = self._audiences[tenant]
        if audience.sockets >= self._sockets_per_tenant:
            raise TooManySockets(
                f"quotaExceeded: the tenant has its {self._sockets_per_tenant:,} sockets "
                "(RECADO_TENANT_SOCKETS). Close one first."
            )
        audience.sockets += 1
        try:
            yield
        finally:
            audience.sockets -= 1
            if not audience.sockets:
                del self._audiences[tenant]

    @contextmanager
    def joined(self, listener: Listener) -> Iterator[None]:
        """Keeps the listener in its room. The caller must be inside `admitted`."""
        key = room_key(*listener.room)
        if not self._first_seq <= listener.seq <= listener.joined_at_seq:
            listener.resync(self._first_seq)
        self._listeners[key].add(listener)
        self._look_at([listener])
        try:
            with SOCKETS.track_inprogress():
                yield
        finally:
            listener.gone = True
            self._audience_of(listener).forget(listener)
            self._listeners[key].discard(listener)
            if not self._listeners[key]:
                del self._listeners[key]

    async def take_events(self, records: Sequence[Any]) -> None:
        if self._listeners:
            for key in self._listeners.keys() & {record.key for record in records}:
                self._look_at(self._listeners[key])

    async def poll_next_rooms(self) -> None:
        """Reads a different group of rooms at each call, so frames arrive while Kafka is away."""
        if self._listeners:
            with suppress(Unavailable):
                self._resync_before((await recovery.state(self._database)).first_seq)
        self._poll_group = (self._poll_group + 1) % POLL_GROUPS
        for listeners in list(self._listeners.values())[self._poll_group :: POLL_GROUPS]:
            self._look_at(listeners)

    def _resync_before(self, first_seq: int) -> None:
        """The database has gone back, so what these sockets were told may no longer hold."""
        if first_seq != self._first_seq:
            self._first_seq = first_seq
            for listener in chain.from_iterable(self._listeners.values()):
                if listener.seq < first_seq:
                    listener.resync(first_seq)
                    self._look_at([listener])

    async def close_all(self) -> None:
        sockets = [it.socket for listeners in self._listeners.values() for it in listeners]
        await asyncio.gather(*(close(it, CloseCode.GOING_AWAY, "Restarting.") for it in sockets))

    async def deliver(self) -> None:
        while True:
            await self._news.wait()
            self._news.clear()
            if not (cursors := self._begin_round()):
                continue
            try:
                found = await frames.after(self._database, list(cursors))
            except Unavailable:
                await asyncio.sleep(0.5)
                self._look_at(it for listeners in cursors.values() for it in listeners)
                continue
            unserved, served = list[Listener](), list[Listener]()
            for index, ((_, seq), listeners) in enumerate(cursors.items()):
                for it in listeners if index in found else ():
                    if it.gone or it.seq != seq:
                        continue  # It has left, or been told to resync, during the read.
                    if not self._audience_of(it).send(it, found[index]):
                        (unserved if it.seq == seq else served).append(it)
            if unserved or served:
                self._look_at(unserved + served)
            elif not self._waiting:
                await asyncio.sleep(REST_SECONDS)

    def _audience_of(self, listener: Listener) -> Audience:
        return self._audiences[listener.room[0]]

    def _look_at(self, listeners: Iterable[Listener]) -> None:
        for listener in listeners:
            if not listener.gone:
                audience = self._audience_of(listener)
                audience.behind[listener] = self._waiting[audience] = None
        self._news.set()

    def _begin_round(self) -> dict[tuple[Room, int], list[Listener]]:
        cursors: defaultdict[tuple[Room, int], list[Listener]] = defaultdict(list)
        for audience in list(self._waiting):
            if len(cursors) >= CURSORS_PER_ROUND:
                break
            del self._waiting[audience]
            served, stuck = audience.begin_round()
            for listener in served:
                cursors[listener.room, listener.seq].append(listener)
            self._wait_for(stuck)
            if audience.behind:
                self._waiting[audience] = None
        if cursors and self._waiting:
            self._news.set()
        return cursors

    def _wait_for(self, stuck: list[Listener]) -> None:
        now = time.monotonic()
        for listener in stuck:
            listener.stuck_since = listener.stuck_since or now
            if now - listener.stuck_since > STUCK_SECONDS and not listener.gone:
                listener.gone = True
                self._audience_of(listener).behind.pop(listener, None)
                reason = "Too slow; reconnect with after."
                listener.socket.close_timeout = CLOSE_SECONDS
                task = asyncio.create_task(
                    close(listener.socket, CLOSE_TRY_AGAIN, reason, CLOSE_SECONDS)
                )
                self._closing.add(task)
                task.add_done_callback(self._closing.discard)
        if stuck and not self._retry_is_set:
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self._retry)
            self._retry_is_set = True

    def _retry(self) -> None:
        self._retry_is_set = False
        self._news.set()
