"""One connection's reading of a topic: fetching, positions and commits."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import chain

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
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
        admin: AIOKafkaAdminClient,
        *,
        topic_id: str,
        group: str | None,
        read_committed: bool,
        may_commit: Callable[[], Awaitable[bool]],
    ) -> None:
        self.ordering = ordering
        self.backlog_ends: dict[int, int | None] = {}
        self.topic_id = topic_id
        self.fetched_at = 0.0  # When records last came, by `time.monotonic`.
        # This is another object whenever records may have been dropped, to be read again.
        self.reading = object()
        # During a rebalance and after `abandon`, positions may be past records that were dropped.
        self.is_rebalancing = bool(group)
        self.started = asyncio.Event()
        self.abandoned = asyncio.Event()
        self.uncommitted = asyncio.Event()
        self._topic = topic
        self._admin = admin
        self._group = settings.topic_prefix + group if group else None
        self._may_commit = may_commit

        tolerate_any_header_name()
        session_ms = int(settings.kafka_session_timeout_seconds * 1000)
        self.client = AIOKafkaConsumer(
            **client_options(settings),
            client_id="recado",
            group_id=self._group,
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
        # A broker may create a deleted topic that is asked for by name, but not by a pattern.
        self.client.subscribe(pattern=f"^{re.escape(topic)}$", listener=self)

    async def start(self) -> None:
        """Join the group, and find out where each partition is to be read from."""
        await self.client.start()
        with suppress(KafkaError):  # A rebalance took the partition meanwhile.
            for part in self.client.assignment():
                await self.client.position(part)
        self.started.set()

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
                self.fetched_at = time.monotonic()
                self.backlog_ends[part.partition] = client.last_stable_offset(part)
            self.ordering.add(chain.from_iterable(fetched.values()))
            await asyncio.sleep(0)  # With a backlog, getmany never lets another task run.

    async def read_positions(self) -> dict[int, int]:
        read, reading = dict[int, int](), self.reading
        for part in self.client.assignment():
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(0):  # An unknown position is left out, not waited for.
                    read[part.partition] = await self.client.position(part)
        is_stale = self.abandoned.is_set() or self.is_rebalancing or self.reading is not reading
        return {} if is_stale else read

    def settled(self, read: dict[int, int], tenant: str | None = None) -> dict[int, int]:
        first = self.ordering.first_unhandled(tenant)
        return {part: min(position, first.get(part, position)) for part, position in read.items()}

    async def ends(self) -> dict[int, int] | None:
        """Where every partition ends, assigned or not. It is None if Kafka does not say."""
        if not (known := self.client.partitions_for_topic(self._topic)):
            return None
        parts = [TopicPartition(self._topic, part) for part in known]
        asking = asyncio.create_task(self.client.end_offsets(parts))
        try:
            # Once the topic is gone, aiokafka's next try would ask for it by name.
            while self.client.partitions_for_topic(self._topic) == known:
                if self.abandoned.is_set():
                    break  # A client that has been stopped would not answer until its timeout.
                await asyncio.wait([asking], timeout=RETRY_BACKOFF_MS / 4000)
                if asking.done():
                    return {part.partition: end for part, end in asking.result().items()}
        except KafkaError:
            pass
        finally:
            asking.cancel()
        return None

    async def commit(self, seconds: float | None = None) -> bool:
        """A commit that fails loses nothing: the records since the last one only come again.

        This is false if `may_commit` refused.
        """
        reading = self.reading
        if self._group and (settled := self.settled(await self.read_positions())):
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(seconds):
                    if not await self._may_commit():
                        return False
                    if self.reading is reading:
                        await self._commit(settled)
        return True

    async def _commit(self, offsets: dict[int, int]) -> None:
        await self.client.commit(
            {TopicPartition(self._topic, part): (n, self.topic_id) for part, n in offsets.items()}
        )

    def abandon(self) -> None:
        """Drop the unhandled records, and commit nothing from now on."""
        self.abandoned.set()
        self._drop()

    def _drop(self) -> None:
        self.reading = object()
        self.ordering.drop()

    async def on_partitions_revoked(self, revoked: object) -> None:
        await self.commit(LAST_COMMIT_SECONDS)
        self.is_rebalancing = True
        self._drop()

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        try:
            self.is_rebalancing = bool(self._group and assigned and await self._rewind(assigned))
        finally:
            if self.is_rebalancing:
                self.abandon()

    async def _rewind(self, assigned: set[TopicPartition]) -> bool:
        """Takes back the offsets that are of another topic, and says whether to start again.

        A replica that has not yet noticed a new topic may commit the old one's offsets to it.
        """
        committed = await self._admin.list_consumer_group_offsets(self._group, None, list(assigned))
        # An offset with no id is an operator's, or an earlier version's.
        foreign = [p for p, it in committed.items() if it.metadata not in (None, "", self.topic_id)]
        if foreign:
            await self._commit({part.partition: 0 for part in foreign})
        return bool(foreign) or not committed  # aiokafka gives nothing if the request failed.
