"""Delivers stored frames. An event only says which room to look at, so live delivery and catch-up
are one path, and a missed event costs only time."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from prometheus_client import Gauge
from websockets.asyncio.server import ServerConnection, broadcast
from websockets.frames import CloseCode

from recado.contracts.frames import CLOSE_TRY_AGAIN, room_key
from recado.store import frames
from recado.store.database import Database, Unavailable
from recado.store.frames import Room

SOCKETS = Gauge("recado_sockets", "Sockets that have joined a room.")
BUFFER_BYTES = 128 * 1024
STUCK_SECONDS = 5
# A stuck client gets this long to read up to its close frame.
CLOSE_SECONDS = 15
RETRY_SECONDS = 0.05
BACKSTOP_SHARES = 8
CURSORS_PER_READ = 1000


@dataclass(eq=False, slots=True)
class Listener:
    socket: ServerConnection
    room: Room
    # The last frame that it has, and the room's last when it joined.
    seq: int
    joined_at_seq: int
    stuck_since: float | None = None
    gone: bool = False

    @property
    def is_full(self) -> bool:
        return self.socket.transport.get_write_buffer_size() > BUFFER_BYTES

    def write(self, frame: bytes) -> None:
        broadcast([self.socket], frame, text=True)

    def resync(self, seq: int) -> None:
        self.seq = seq
        self.write(b'{"event":"resync","seq":%d}' % seq)


async def close(socket: ServerConnection, code: int, reason: str, seconds: float = 2) -> None:
    """Ends even a connection whose client has stopped reading."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await socket.close(code, reason.encode()[:120].decode(errors="ignore"))
    socket.transport.abort()


class Rooms:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listeners: defaultdict[bytes, set[Listener]] = defaultdict(set)
        self._behind: set[Listener] = set()
        self._news = asyncio.Event()
        self._closing: set[asyncio.Task[None]] = set()
        self._share = 0
        self._retry_is_set = False

    @contextmanager
    def joined(self, listener: Listener) -> Iterator[None]:
        key = room_key(*listener.room)
        if listener.seq > listener.joined_at_seq:
            listener.resync(listener.joined_at_seq)
        self._listeners[key].add(listener)
        self._look_at([listener])
        try:
            with SOCKETS.track_inprogress():
                yield
        finally:
            listener.gone = True
            self._listeners[key].discard(listener)
            if not self._listeners[key]:
                del self._listeners[key]

    async def take_events(self, records: Sequence[Any]) -> None:
        if self._listeners:
            for key in self._listeners.keys() & {record.key for record in records}:
                self._look_at(self._listeners[key])

    async def look_at_next_share(self) -> None:
        """The backstop, for when Kafka is away."""
        self._share = (self._share + 1) % BACKSTOP_SHARES
        for listeners in list(self._listeners.values())[self._share :: BACKSTOP_SHARES]:
            self._look_at(listeners)

    async def close_all(self) -> None:
        sockets = [it.socket for listeners in self._listeners.values() for it in listeners]
        await asyncio.gather(*(close(it, CloseCode.GOING_AWAY, "Restarting.") for it in sockets))

    def _look_at(self, listeners: Sequence[Listener] | set[Listener]) -> None:
        self._behind.update(listeners)
        self._news.set()

    async def deliver(self) -> None:
        while True:
            await self._news.wait()
            self._news.clear()
            behind, self._behind = self._behind, set()
            cursors: defaultdict[tuple[Room, int], list[Listener]] = defaultdict(list)
            stuck = []
            for listener in behind:
                if listener.gone:
                    continue
                if listener.is_full:
                    stuck.append(listener)
                else:
                    listener.stuck_since = None
                    cursors[listener.room, listener.seq].append(listener)
            self._wait_for(stuck)
            asked = list(cursors)
            try:
                for start in range(0, len(asked), CURSORS_PER_READ):
                    part = asked[start : start + CURSORS_PER_READ]
                    for index, news in (await frames.after(self._database, part)).items():
                        for listener in cursors[part[index]]:
                            self._send(listener, *news)
            except Unavailable:
                await asyncio.sleep(0.5)
                self._look_at(behind)

    def _send(self, listener: Listener, first: int, numbered: list[bytes], more: bool) -> None:
        if listener.gone:
            return
        if first != listener.seq + 1:
            listener.resync(max(first - 1, listener.joined_at_seq))
            self._look_at([listener])
            return
        for frame in numbered:
            if listener.is_full:
                self._look_at([listener])
                return
            listener.write(frame)
            listener.seq += 1
        if more:
            self._look_at([listener])

    def _wait_for(self, stuck: list[Listener]) -> None:
        now = time.monotonic()
        for listener in stuck:
            listener.stuck_since = listener.stuck_since or now
            if now - listener.stuck_since > STUCK_SECONDS:
                listener.gone = True
                reason = "Too slow; reconnect with after."
                listener.socket.close_timeout = CLOSE_SECONDS
                task = asyncio.create_task(
                    close(listener.socket, CLOSE_TRY_AGAIN, reason, CLOSE_SECONDS)
                )
                self._closing.add(task)
                task.add_done_callback(self._closing.discard)
        if stuck:
            if not self._retry_is_set:
                asyncio.get_running_loop().call_later(RETRY_SECONDS, self._retry)
            self._retry_is_set = True
            self._behind.update(stuck)

    def _retry(self) -> None:
        self._retry_is_set = False
        self._news.set()
