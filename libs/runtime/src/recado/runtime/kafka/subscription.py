"""One connection's reading of a topic: fetching, positions and commits."""

import asyncio
from contextlib import suppress
from itertools import chain

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from recado.runtime.kafka.connection import RETRY_BACKOFF_MS, client_options
from recado.runtime.kafka.header_names import tolerate_any_header_name
from recado.runtime.kafka.tenant_ordering import TenantOrdering
from recado.runtime.settings import KafkaSettings

HEARTBEAT_MS = 500  # Members hear of a rebalance only in the answer to a heartbeat.
# This is short because, after a rebalance, the first fetch queues behind the one under way.
LONG_POLL_MS = 1000
LAST_COMMIT_SECONDS = 3.0


class Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        settings: KafkaSettings,
        topic: str,
        ordering: TenantOrdering,
        *,
        group: str | None,
        read_committed: bool,
    ) -> None:
        self.ordering = ordering
        self.backlog_ends: dict[int, int | None] = {}
        self._topic = topic
        self._group = group
        self._rebalances = 0
        # During a rebalance and after `abandon`, positions may be past records that were dropped.
        self._is_rebalancing = self._is_abandoned = False

        tolerate_any_header_name()
        session_ms = int(settings.kafka_session_timeout_seconds * 1000)
        self.client = AIOKafkaConsumer(
            **client_options(settings),
            client_id="recado",
            group_id=settings.topic_prefix + group if group else None,
            # With its own commits, aiokafka would also never stop while Kafka is away.
            enable_auto_commit=False,
            auto_offset_reset="earliest" if group else "latest",
            isolation_level="read_committed" if read_committed else "read_uncommitted",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(HEARTBEAT_MS, session_ms // 3),
            request_timeout_ms=session_ms + 10_000,  # A join may take a whole session timeout.
            retry_backoff_ms=RETRY_BACKOFF_MS,
            fetch_max_wait_ms=LONG_POLL_MS,
            fetch_max_bytes=8 * 1024 * 1024,
            consumer_timeout_ms=5 * LONG_POLL_MS,
        )
        self.client.subscribe([topic], listener=self)

    async def start(self) -> None:
        """Join the group, and find out where each partition is to be read from."""
        await self.client.start()
        with suppress(KafkaError):  # A rebalance took the partition meanwhile.
            for part in self.client.assignment():
                await self.client.position(part)

    async def keep_reading(self, max_records: int) -> None:
        client = self.client
        while True:
            assigned = client.assignment()
            full = self.ordering.full_partitions([part.partition for part in assigned])
            client.resume(*(part for part in assigned if part.partition not in full))
            try:
                fetched = await client.getmany(timeout_ms=LONG_POLL_MS, max_records=max_records)
            except Exception:
                self.abandon()  # A poll that fails has moved past records that it never returned.
                raise
            # aiokafka leaves a partition out of its next fetch while some of its records are
            # unread, and that partition then waits out the others' long poll. Pausing between
            # polls lets it fetch only while getmany waits, which is when every record is read.
            client.pause(*client.assignment())
            for part in fetched:
                self.backlog_ends[part.partition] = client.last_stable_offset(part)
            self.ordering.add(chain.from_iterable(fetched.values()))
            await asyncio.sleep(0)  # With a backlog, getmany never lets another task run.

    async def read_positions(self) -> dict[int, int]:
        read, rebalances = dict[int, int](), self._rebalances
        for part in self.client.assignment():
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(0):  # An unknown position is left out, not waited for.
                    read[part.partition] = await self.client.position(part)
        is_stale = self._is_abandoned or self._is_rebalancing or self._rebalances != rebalances
        return {} if is_stale else read

    def settled(self, read: dict[int, int], tenant: str | None = None) -> dict[int, int]:
        first = self.ordering.first_unhandled(tenant)
        return {part: min(position, first.get(part, position)) for part, position in read.items()}

    async def commit(self, seconds: float | None = None) -> None:
        """A commit that fails loses nothing: the records since the last one only come again."""
        if self._group and (settled := self.settled(await self.read_positions())):
            offsets = {TopicPartition(self._topic, part): end for part, end in settled.items()}
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(seconds):
                    await self.client.commit(offsets)

    def abandon(self) -> None:
        """Drop the unhandled records, and commit nothing from now on."""
        self._is_abandoned = True
        self.ordering.drop()

    async def on_partitions_revoked(self, revoked: object) -> None:
        await self.commit(LAST_COMMIT_SECONDS)
        self._rebalances += 1
        self._is_rebalancing = True
        self.ordering.drop()

    async def on_partitions_assigned(self, assigned: object) -> None:
        self._is_rebalancing = False
