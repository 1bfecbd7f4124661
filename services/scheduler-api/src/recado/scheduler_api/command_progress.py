"""Records how far the commands have been applied.

A message that was read from a backlog waits for that, since a later command may cancel it.
"""

import asyncio
import math
from contextlib import suppress

from recado.runtime.kafka import Consumer
from recado.runtime.kafka.tenant_ordering import Batch
from recado.scheduler_api.command_rereading import Rereading
from recado.store.backlog import forget_progress_past, record_progress, record_tenants_progress
from recado.store.database import Database, Unavailable


def source_of(consumer: Consumer, partition: int) -> str:
    return f"{consumer.watch.topic}/{partition}"


class CommandProgress:
    def __init__(self, database: Database, consumer: Consumer, rereading: Rereading) -> None:
        self._database = database
        self._rereading = rereading
        self._consumer = consumer
        # An offset may go down, so an earlier write must not land after a later one.
        self._writing = asyncio.Lock()
        self._reading: object = None
        self._recorded: dict[int, int] = {}
        # For each tenant and partition, messages wait for offsets from the first to the second.
        self._awaited: dict[tuple[str, int], tuple[int, int]] = {}

    async def before(self, records: Batch) -> None:
        """Waits until Postgres does not take these records for applied.

        It may, if they are read again or their topic is new, and their messages would not wait.
        """
        while self._reading is not self._consumer.reading or any(
            it.offset < self._recorded.get(it.partition, math.inf) for it in records
        ):
            if not await self._record(only_news=True):
                await asyncio.sleep(0.05)

    def backlog_of(self, tenant: str, partition: int, offset: int) -> tuple[str | None, int | None]:
        """The source and the end of the backlog behind a record, if there is one."""
        end = self._consumer.backlog_end(partition)
        if end is None or offset + 1 >= end:
            return None, None
        nearest, _ = self._awaited.get((tenant, partition), (end, end))
        self._awaited[tenant, partition] = nearest, end
        return source_of(self._consumer, partition), end

    async def record(self) -> None:
        with suppress(Unavailable):
            await self._record(only_news=True)

    async def record_all(self) -> None:
        """Runs while idle too, since a partition may end in a transaction marker, not a record.

        It also repeats what it has written, because Postgres may have gone back since.
        """
        with suppress(Unavailable):
            if await self._rereading.look():
                await self._record(only_news=False)

    async def _record(self, *, only_news: bool) -> bool:
        """Says whether there was any partition's progress to write."""
        async with self._writing:
            first_seq, read = self._rereading.first_seq, await self._consumer.read_positions()
            if self._reading is not self._consumer.reading:
                self._reading, self._recorded, self._awaited = self._consumer.reading, {}, {}
            settled, known = self._consumer.settled(read), self._recorded
            # Another tenant's commands may hold the partition up, and must not hold these messages.
            ahead = {
                (tenant, part): own
                for (tenant, part), (nearest, _) in self._awaited.items()
                if (own := self._consumer.settled(read, tenant).get(part, 0)) >= nearest
            }
            if again := {p: n for p, n in settled.items() if n < known.get(p, math.inf)}:
                await forget_progress_past(self._database, self._by_source(again))
            if news := {p: n for p, n in settled.items() if n != known.get(p) or not only_news}:
                await record_progress(self._database, self._by_source(news), first_seq)
                self._recorded |= news
            if own_rows := {
                (tenant, source_of(self._consumer, part)): own
                for (tenant, part), own in ahead.items()
                if own > settled[part]
            }:
                await record_tenants_progress(self._database, own_rows)
            for key, own in ahead.items():
                if (ends := self._awaited.pop(key, None)) and ends[1] > own:
                    self._awaited[key] = own + 1, ends[1]
            return bool(news)

    def _by_source(self, offsets: dict[int, int]) -> dict[str, int]:
        return {source_of(self._consumer, part): offset for part, offset in offsets.items()}
