"""Reads a topic and moves a group's offsets without joining the group, as for dead letters."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from recado.runtime.kafka.connection import (
    KafkaUnavailable,
    admin_client,
    client_options,
    close_within,
)
from recado.runtime.kafka.topics import require_topic
from recado.runtime.settings import KafkaSettings

FETCH_SECONDS = 20


@dataclass(frozen=True)
class Bookmarks:
    """The offsets that Kafka keeps, and those that the group has not committed, by partition.

    Both are as they stood on opening, so a record that arrives later is never read.
    """

    reader: AIOKafkaConsumer
    topic: str
    kept: dict[int, range]
    unread: dict[int, range]

    async def read(self, partition: int, offsets: range) -> AsyncIterator[ConsumerRecord]:
        if not offsets:
            return
        part = TopicPartition(self.topic, partition)
        self.reader.assign([part])
        self.reader.seek(part, offsets.start)
        while (position := await self.reader.position(part)) < offsets.stop:
            fetched = await self.reader.getmany(part, timeout_ms=FETCH_SECONDS * 1000)
            if not fetched and await self.reader.position(part) == position:
                raise KafkaUnavailable(f"Kafka sent nothing of {self.topic} in {FETCH_SECONDS} s.")
            for record in fetched.get(part, ()):
                if record.offset in offsets:
                    yield record

    async def move(self, offsets: Mapping[int, int]) -> None:
        """Commit these offsets for the group, which Kafka allows only while it has no member."""
        moved = {TopicPartition(self.topic, part): offset for part, offset in offsets.items()}
        self.reader.assign(list(moved))
        await self.reader.commit(moved)


@asynccontextmanager
async def bookmarks(settings: KafkaSettings, group: str, topic: str) -> AsyncIterator[Bookmarks]:
    """`group` is named without the prefix."""
    await require_topic(settings, topic)
    async with admin_client(settings) as admin:
        (described,) = await admin.describe_topics([topic])
    parts = sorted(TopicPartition(topic, part["partition"]) for part in described["partitions"])
    # It subscribes to nothing, so it never joins the group.
    reader = AIOKafkaConsumer(
        **client_options(settings),
        group_id=settings.topic_prefix + group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_wait_ms=50,
    )
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            await reader.start()
            done = {part: await reader.committed(part) or 0 for part in parts}
            first, end = await reader.beginning_offsets(parts), await reader.end_offsets(parts)
        yield Bookmarks(
            reader,
            topic,
            kept={p.partition: range(first[p], end[p]) for p in parts},
            unread={p.partition: range(max(first[p], done[p]), end[p]) for p in parts},
        )
    except (KafkaError, TimeoutError) as error:
        raise KafkaUnavailable(f"Kafka did not complete a request: {error!r}.") from error
    finally:
        await close_within(2, reader.stop())


async def group_lag(settings: KafkaSettings, group: str, topic: str) -> int:
    """The records of `topic` that `group` has not committed."""
    async with bookmarks(settings, group, topic) as marks:
        return sum(map(len, marks.unread.values()))
