"""Holds the records that are read and not yet handled, so that no tenant waits for another."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from itertools import islice

import stamina
from aiokafka import ConsumerRecord

BATCH_BYTES = 1024 * 1024
# Past this, the partitions that hold the most are not read until half of it has been handled.
MOST_BYTES = 48 * 1024 * 1024
_RECORD_OVERHEAD_BYTES = 600

Batch = Sequence[ConsumerRecord]


class _Unhandled:
    """One tenant's records, and their offsets by partition, both in the order they were read."""

    def __init__(self) -> None:
        self.records: deque[ConsumerRecord] = deque()
        self.offsets = defaultdict[int, deque[int]](deque)


class TenantOrdering:
    """Each tenant that has records has a task, which gives them to `handle` a batch at a time.

    If `handle` raises, it gets the same batch again until it returns.
    """

    def __init__(
        self,
        handle: Callable[[Batch], Awaitable[None]],
        tenant_of: Callable[[ConsumerRecord], str],
        max_records: int,
    ) -> None:
        self.progressed = asyncio.Event()
        self._handle = handle
        self._tenant_of = tenant_of
        self._max_records = max_records
        self._tenants: dict[str, _Unhandled] = {}
        self._bytes = Counter[int]()
        self._full: set[int] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._calls: set[asyncio.Future[None]] = set()
        self._is_finishing = False

    def add(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            tenant = self._tenant_of(record)
            if (unhandled := self._tenants.get(tenant)) is None:
                unhandled = self._tenants[tenant] = _Unhandled()
                task = asyncio.create_task(self._drain(tenant, unhandled), name="tenant-records")
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            unhandled.records.append(record)
            unhandled.offsets[record.partition].append(record.offset)
            self._bytes[record.partition] += _size(record)

    def first_unhandled(self, tenant: str | None = None) -> dict[int, int]:
        """The lowest unhandled offset in each partition, of one tenant or of any."""
        tenants = (
            self._tenants.values() if tenant is None else filter(None, [self._tenants.get(tenant)])
        )
        first: dict[int, int] = {}
        for unhandled in tenants:
            for partition, offsets in unhandled.offsets.items():
                if offsets:
                    first[partition] = min(offsets[0], first.get(partition, offsets[0]))
        return first

    def full_partitions(self, partitions: Collection[int]) -> set[int]:
        """The partitions that must not be read now. One that holds little is always read."""
        total, share = self._bytes.total(), MOST_BYTES / max(1, 2 * len(partitions))
        self._full = {
            partition
            for partition in partitions
            if self._bytes[partition] > share
            and total > (MOST_BYTES / 2 if partition in self._full else MOST_BYTES)
        }
        return self._full

    def drop(self) -> None:
        """Give up every unhandled record. Whoever has its partition next reads it again."""
        for task in self._tasks:
            task.cancel()
        self._tenants, self._bytes = {}, Counter()

    async def finish(self, seconds: float) -> None:
        """Wait for the batches that a handler has now, and begin no other."""
        self._is_finishing = True
        if self._calls:
            await asyncio.wait(self._calls, timeout=seconds)

    async def _drain(self, tenant: str, unhandled: _Unhandled) -> None:
        while batch := self._next_batch(unhandled):
            async for attempt in stamina.retry_context(
                Exception, attempts=None, timeout=None, wait_initial=0.05, wait_jitter=0.05
            ):
                if self._is_finishing:
                    return
                with attempt:
                    await self._call_handler(batch)
            for record in batch:
                unhandled.records.popleft()
                unhandled.offsets[record.partition].popleft()
                self._bytes[record.partition] -= _size(record)
            self.progressed.set()
        del self._tenants[tenant]

    async def _call_handler(self, batch: Batch) -> None:
        # `finish` waits for these futures, since a task may only be waiting to try again.
        self._calls.add(call := asyncio.get_running_loop().create_future())
        try:
            await self._handle(batch)
        finally:
            self._calls.remove(call)
            call.set_result(None)

    def _next_batch(self, unhandled: _Unhandled) -> Batch:
        batch, size = [], 0
        for record in islice(unhandled.records, self._max_records):
            batch.append(record)
            if (size := size + _size(record)) > BATCH_BYTES:
                break
        return batch


def _size(record: ConsumerRecord) -> int:
    return _RECORD_OVERHEAD_BYTES + len(record.value or b"")
