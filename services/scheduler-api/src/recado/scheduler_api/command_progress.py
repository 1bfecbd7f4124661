"""Records how far the commands have been applied.

A message that was read from a backlog waits for that, since a later command may cancel it.
"""

from contextlib import suppress

from recado.runtime.kafka import Consumer
from recado.store.backlog import record_progress, record_tenants_progress
from recado.store.database import Database, Unavailable


class CommandProgress:
    def __init__(self, database: Database, topic: str, consumer: Consumer) -> None:
        self._database = database
        self._topic = topic
        self._consumer = consumer
        self._recorded: dict[int, int] = {}
        # For each tenant and partition, messages wait for offsets from the first to the second.
        self._awaited: dict[tuple[str, int], tuple[int, int]] = {}

    def backlog_of(self, tenant: str, partition: int, offset: int) -> tuple[str | None, int | None]:
        """The source and the end of the backlog behind a record, if there is one."""
        end = self._consumer.backlog_end(partition)
        if end is None or offset + 1 >= end:
            return None, None
        nearest, _ = self._awaited.get((tenant, partition), (end, end))
        self._awaited[tenant, partition] = nearest, end
        return self._source(partition), end

    async def record(self) -> None:
        """Runs while idle too, since a partition may end in a transaction marker, not a record."""
        read = await self._consumer.read_positions()
        settled = self._consumer.settled(read)
        news = {part: n for part, n in settled.items() if n > self._recorded.get(part, 0)}
        # Another tenant's commands may hold the partition up, and must not hold these messages.
        ahead = {
            (tenant, part): own
            for (tenant, part), (nearest, _) in self._awaited.items()
            if (own := self._consumer.settled(read, tenant).get(part, 0)) >= nearest
        }
        with suppress(Unavailable):
            if news:
                await record_progress(self._database, {self._source(p): n for p, n in news.items()})
                self._recorded |= news
            if own_rows := {
                (tenant, self._source(part)): own
                for (tenant, part), own in ahead.items()
                if own > settled[part]
            }:
                await record_tenants_progress(self._database, own_rows)
            for key, own in ahead.items():
                if (ends := self._awaited.pop(key, None)) and ends[1] > own:
                    self._awaited[key] = own + 1, ends[1]

    def _source(self, partition: int) -> str:
        return f"{self._topic}/{partition}"
