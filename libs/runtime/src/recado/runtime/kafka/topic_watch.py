"""Notices that a topic is gone, or is no longer the one that had its name.

aiokafka cannot ask for Kafka's own topic ids. So recado gives each topic an id, and keeps it in
an offset that a group without members commits. Kafka deletes that offset with the topic.
"""

import time
import uuid

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from prometheus_client import Counter, Gauge

from recado.runtime.kafka.connection import KafkaUnavailable, client_options, close_within
from recado.runtime.kafka.topics import TOPIC_IDS_GROUP, TopicsMissing, require_listed
from recado.runtime.settings import KafkaSettings

log = structlog.get_logger()

MISSING = Gauge("recado_topic_missing", "Whether Kafka says that it lacks the topic.", ["topic"])
REPLACED = Counter(
    "recado_topics_replaced", "Times that another topic took this one's place.", ["topic"]
)
LOOK_EVERY_SECONDS = 0.5
# Kafka forgets an offset that is not committed again, by default after seven days.
RENEW_AFTER_SECONDS = 3600
_NO_OFFSET = -1  # Kafka's tools show no lag for it.


class TopicWatch:
    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self.topic = topic
        self.id: str | None = None
        self.is_missing = False
        # When the last look that found `id` began, by `time.monotonic`.
        self.seen_at = 0.0
        self._settings = settings
        self._group = settings.topic_prefix + TOPIC_IDS_GROUP
        self._first = TopicPartition(topic, 0)
        self._coordinator: int | None = None
        self._replaced = REPLACED.labels(topic)
        MISSING.labels(topic).set_function(lambda: self.is_missing)

    async def look(self, admin: AIOKafkaAdminClient) -> str:
        """The topic's id. A topic that recado's user may not see is not taken for missing."""
        began = time.monotonic()
        try:
            id, written_at = await self._read(admin)
            if time.time() - written_at > RENEW_AFTER_SECONDS:
                await require_listed(admin, self.topic)
                id = await self._write(admin)
        except (KafkaError, KafkaUnavailable) as error:
            self._coordinator, self.is_missing = None, isinstance(error, TopicsMissing)
            raise
        if self.id not in (None, id):
            self.report_replaced()
        self.id, self.seen_at, self.is_missing = id, began, False
        return id

    def report_replaced(self) -> None:
        self._replaced.inc()
        log.warning("kafka_topic_replaced", topic=self.topic)

    async def _read(self, admin: AIOKafkaAdminClient) -> tuple[str, int]:
        if self._coordinator is None:
            self._coordinator = await admin.find_coordinator(self._group)
        found = await admin.list_consumer_group_offsets(
            self._group, self._coordinator, [self._first]
        )
        if self._first not in found:  # aiokafka drops the reason.
            raise KafkaUnavailable(f"Kafka did not give the offsets of the group {self._group}.")
        id, _, written_at = (found[self._first].metadata or "").partition(" ")
        return id, int(written_at or 0)

    async def _write(self, admin: AIOKafkaAdminClient) -> str:
        writer = AIOKafkaConsumer(
            **client_options(self._settings), group_id=self._group, enable_auto_commit=False
        )
        try:
            await writer.start()
            # Every replica finds a new topic at about the same time, and they must agree on its id.
            id = (await self._read(admin))[0] or uuid.uuid4().hex
            writer.assign([self._first])
            writer.pause(self._first)
            await writer.commit({self._first: (_NO_OFFSET, f"{id} {int(time.time())}")})
        finally:
            await close_within(2, writer.stop())
        return (await self._read(admin))[0] or id
