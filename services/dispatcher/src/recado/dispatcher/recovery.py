"""Notices a database that may have gone back, and keeps the bookmark that tells how far."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

import structlog
from aiokafka import ConsumerRecord
from msgspec.structs import asdict

from recado.contracts.limits import MIB
from recado.domain.recovery.recovery import Bookmark, Partition, Reach, Recovery, reach_of
from recado.runtime.kafka import KafkaUnavailable, Topics
from recado.runtime.kafka.bookmarks import Bookmarks, bookmarks
from recado.runtime.settings import KafkaSettings
from recado.store import carried, recovery
from recado.store.carried import Envelope
from recado.store.database import BULK_SECONDS, Database, Unavailable
from recado.usecases.plumbing.core import Core
from recado.usecases.recovery.comparing import UnderWay, compare

log = structlog.get_logger()

LOOK_SECONDS = 0.25
# A restart of Postgres reads up to this much of the topic again.
BOOKMARK_SECONDS = 10
_LAST_BOOKMARK_SECONDS = 2
_BYTES_PER_WRITE = MIB
# An event is from when its transaction began, which may be this long before its commit.
_LONGEST_TRANSACTION = timedelta(seconds=BULK_SECONDS)

Event = tuple[Envelope, bytes]


class Watch:
    def __init__(self, core: Core, settings: KafkaSettings) -> None:
        self._core = core
        self._settings = settings
        self._note_at = 0.0
        self._looked = asyncio.Event()

    async def look(self) -> float:
        """One pass. Returns the seconds until the next."""
        if not await self.is_checked():
            with suppress(UnderWay):
                if found := await compare(self._core, TopicEvents(self._settings)):
                    _report(found)
        elif time.monotonic() >= self._note_at:
            await note_bookmark(self._core.database, self._settings)
            self._note_at = time.monotonic() + BOOKMARK_SECONDS
        self._looked.set()
        return LOOK_SECONDS

    async def is_checked(self) -> bool:
        return (await recovery.state(self._core.database)).is_checked

    async def once_checked(self, task: Callable[[], Awaitable[None]]) -> None:
        """For work that would join or delete what the missing events may yet need."""
        while not await self.is_checked():
            self._looked.clear()
            await self._looked.wait()
        await task()

    async def close(self) -> None:
        """Without this, a stop that outlasts the topic's retention would look like a loss."""
        with suppress(Unavailable, KafkaUnavailable, TimeoutError):
            async with asyncio.timeout(_LAST_BOOKMARK_SECONDS):
                await note_bookmark(self._core.database, self._settings)


async def note_bookmark(database: Database, settings: KafkaSettings) -> None:
    """What Kafka has now was committed before, so a database that has this write has that too."""
    state, topic = await recovery.state(database), Topics(settings.topic_prefix).events
    async with bookmarks(settings, None, topic) as marks:
        ends = {number: kept.stop for number, kept in marks.kept.items()}
    if state.is_checked:
        await recovery.note_bookmark(
            database, state.server, Bookmark(topic, ends, await database.now())
        )


class TopicEvents:
    """Reads the events topic from a bookmark, until it has stopped growing."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self.topic = Topics(settings.topic_prefix).events
        self.reach: Reach = "whole"
        self.ends: dict[int, int] = {}

    async def read(
        self, bookmark: Bookmark | None, installation_id: str
    ) -> AsyncIterator[list[Event]]:
        async with bookmarks(self._settings, None, self.topic) as marks:
            self.reach = reach_of(bookmark, self.topic, await _partitions(marks, bookmark))
            self.ends = dict(bookmark.ends) if bookmark and self.reach != "replaced" else {}
            # Retention may have deleted older events from the log, though the database had them.
            since = bookmark.at - _LONGEST_TRANSACTION if bookmark else None
            some, size = list[Event](), 0
            async for record in self._unread(marks):
                event = _event_of(record, installation_id)
                if event is not None and (since is None or event[0].time >= since):
                    some.append(event)
                if (size := size + len(record.value or b"")) >= _BYTES_PER_WRITE:
                    yield some
                    some, size = [], 0
            yield some

    async def _unread(self, marks: Bookmarks) -> AsyncIterator[ConsumerRecord]:
        """A relay may still be publishing what it took from the database before that went back."""
        kept = marks.kept
        while True:
            for number, offsets in kept.items():
                start = max(offsets.start, self.ends.get(number, 0))
                async for record in marks.read(number, range(start, offsets.stop)):
                    yield record
                self.ends[number] = offsets.stop
            kept = await marks.kept_now()
            if all(offsets.stop <= self.ends[number] for number, offsets in kept.items()):
                return


async def _partitions(marks: Bookmarks, bookmark: Bookmark | None) -> dict[int, Partition]:
    found = {}
    for number, kept in marks.kept.items():
        found[number], last = Partition(kept), (bookmark.ends.get(number, 0) if bookmark else 0) - 1
        if last in kept:
            async for record in marks.read(number, range(last, last + 1)):
                if carried.HEADER in dict(record.headers):
                    found[number] = Partition(kept, carried.read_envelope(record.value).time)
    return found


def _event_of(record: ConsumerRecord, installation_id: str) -> Event | None:
    headers = dict(record.headers)
    if headers.get(carried.INSTALLATION_HEADER) != installation_id.encode():
        return None
    return carried.read_envelope(record.value), headers[carried.HEADER]


def _report(found: Recovery) -> None:
    facts = asdict(found) | {"lost_uploads": sum(map(len, found.lost_uploads.values()))}
    del facts["unknown"]
    if found.needs_operator:
        log.error("recovery_needs_operator", remedy="Run `recado recover`.", **facts)
    elif found.may_have_gone_back:
        log.warning("database_recovered", **facts)
    else:
        log.info("database_checked")
