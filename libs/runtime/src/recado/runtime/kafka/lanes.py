"""Records that are read and not yet handled. Each lane is in order, and waits for no other."""

import asyncio
import random
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from itertools import islice

from aiokafka import ConsumerRecord

from recado.runtime.kafka.subscription import Batch

FIRST_BACKOFF_SECONDS = 0.1
LONGEST_BACKOFF_SECONDS = 5.0
BATCH_BYTES = 1024 * 1024
# Past this, the partitions that hold the most are not read until half of it has been handled.
MOST_BYTES = 48 * 1024 * 1024
_RECORD_BYTES = 600


class _Lane:
    def __init__(self) -> None:
        self.records: deque[ConsumerRecord] = deque()
        self.offsets = defaultdict[int, deque[int]](deque)


class Lanes:
    """`handle` says whether it succeeded, and gets the same records again until it does."""

    def __init__(
        self,
        handle: Callable[[Batch], Awaitable[bool]],
        lane_of: Callable[[ConsumerRecord], str],
        max_records: int,
    ) -> None:
        self.progressed = asyncio.Event()
        self._handle = handle
        self._lane_of = lane_of
        self._max_records = max_records
        self._lanes: dict[str, _Lane] = {}
        self._bytes = Counter[int]()
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = asyncio.Event()

    def add(self, records: Batch) -> None:
        for record in records:
            name = self._lane_of(record)
            if (lane := self._lanes.get(name)) is None:
                lane = self._lanes[name] = _Lane()
                self._tasks.add(task := asyncio.create_task(self._drain(name, lane), name="lane"))
                task.add_done_callback(self._tasks.discard)
            lane.records.append(record)
            lane.offsets[record.partition].append(record.offset)
            self._bytes[record.partition] += _size(record)

    def first_unhandled(self, name: str | None = None) -> dict[int, int]:
        """By partition, in one lane or in any."""
        lanes = self._lanes.values() if name is None else filter(None, [self._lanes.get(name)])
        first: dict[int, int] = {}
        for lane in lanes:
            for partition, offsets in lane.offsets.items():
                if offsets:
                    first[partition] = min(offsets[0], first.get(partition, offsets[0]))
        return first

    def too_full(self, partitions: Collection[int], paused: Collection[int]) -> set[int]:
        """The partitions that are not to be read just now."""
        total, share = self._bytes.total(), MOST_BYTES / max(1, 2 * len(partitions))
        return {
            partition
            for partition in partitions
            if self._bytes[partition] > share
            and total > (MOST_BYTES / 2 if partition in paused else MOST_BYTES)
        }

    def drop(self) -> None:
        """Nothing more is committed, so whoever has the partitions next reads these again."""
        for task in self._tasks:
            task.cancel()
        self._lanes, self._bytes = {}, Counter()

    async def finish(self, seconds: float) -> None:
        """Lets the batches under way end, and begins no other."""
        self._stopping.set()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def _drain(self, name: str, lane: _Lane) -> None:
        backoff = FIRST_BACKOFF_SECONDS
        while lane.records and not self._stopping.is_set():
            batch = self._next_batch(lane)
            if not await self._handle(batch):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), backoff * random.uniform(0.5, 1))
                backoff = min(backoff * 2, LONGEST_BACKOFF_SECONDS)
                continue
            backoff = FIRST_BACKOFF_SECONDS
            for record in batch:
                lane.records.popleft()
                lane.offsets[record.partition].popleft()
                self._bytes[record.partition] -= _size(record)
            self.progressed.set()
        if not lane.records:
            del self._lanes[name]

    def _next_batch(self, lane: _Lane) -> Batch:
        batch, size = [], 0
        for record in islice(lane.records, self._max_records):
            batch.append(record)
            if (size := size + _size(record)) > BATCH_BYTES:
                break
        return batch


def _size(record: ConsumerRecord) -> int:
    return _RECORD_BYTES + len(record.value or b"")
