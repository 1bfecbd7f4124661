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
    of_any_broker,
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

    async def kept_now(self) -> dict[int, range]:
        return await _kept(self.reader, [TopicPartition(self.topic, part) for part in self.kept])

    async def move(self, offsets: Mapping[int, int]) -> None:
        """Commit these offsets for the group, which Kafka allows only while it has no member."""
        moved = {TopicPartition(self.topic, part): offset for part, offset in offsets.items()}
        self.reader.assign(list(moved))
        await self.reader.commit(moved)


@asynccontextmanager
async def bookmarks(
    settings: KafkaSettings, group: str | None, topic: str
) -> AsyncIterator[Bookmarks]:
    """`group` is named without the prefix. With none, all that is kept is unread."""
    await require_topic(settings, topic)
    async with admin_client(settings) as admin:
        (described,) = await of_any_broker(admin.describe_topics, [topic])
    parts = sorted(TopicPartition(topic, part["partition"]) for part in described["partitions"])
    # It subscribes to nothing, so it never joins the group.
    reader = AIOKafkaConsumer(
        **client_options(settings),
        group_id=group and settings.topic_prefix + group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_wait_ms=50,
    )
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            await reader.start()
            done = {p.partition: await reader.committed(p) for p in parts if group}
            kept = await _kept(reader, parts)
        unread = {n: range(max(it.start, done.get(n) or 0), it.stop) for n, it in kept.items()}
        yield Bookmarks(reader, topic, kept, unread)
    except (KafkaError, TimeoutError) as error:
        raise KafkaUnavailable(f"Kafka did not complete a request: {error!r}.") from error
    finally:
        await close_within(2, reader.stop())


async def _kept(reader: AIOKafkaConsumer, parts: list[TopicPartition]) -> dict[int, range]:
    first, end = await reader.beginning_offsets(parts), await reader.end_offsets(parts)
    return {part.partition: range(first[part], end[part]) for part in parts}


async def group_lag(settings: KafkaSettings, group: str, topic: str) -> int:
    """The records of `topic` that `group` has not committed."""
    async with bookmarks(settings, group, topic) as marks:
        return sum(map(len, marks.unread.values()))
