"""Publishes many records a call, in order for each key.

It fills aiokafka's batches itself, because `AIOKafkaProducer.send` takes three to five times the
CPU for each record, and goes on accepting records while Kafka is away.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError
from aiokafka.partitioner import DefaultPartitioner

from recado.runtime.kafka.connection import (
    RETRY_BACKOFF_MS,
    KafkaUnavailable,
    admin_client,
    client_options,
    close_within,
    reachable,
    stay_connected,
)
from recado.runtime.kafka.topics import BATCH_BYTES, require_topic
from recado.runtime.settings import KafkaSettings

REQUEST_TIMEOUT_MS = 10_000
CLOSE_SECONDS = 2.0

Headers = Sequence[tuple[str, bytes | None]]
# A key and a value, and perhaps headers.
Record = tuple[bytes | None, bytes | None] | tuple[bytes | None, bytes | None, Headers]


class RecordTooLarge(KafkaUnavailable):
    """The topic's max.message.bytes refuses a record; trying again will not help."""


class Publisher:
    """Connects in the background, so entering it never waits for Kafka."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._options = client_options(settings)
        self._producer: Any = None
        self._connected = asyncio.Event()
        self._must_reconnect = asyncio.Event()
        self._known_topics: set[str] = set()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(stay_connected("publisher", self._session))
        return self

    async def __aexit__(self, *_: object) -> None:
        # aiokafka can swallow a cancellation that comes while it connects.
        while self._task.cancel():
            await asyncio.wait([self._task], timeout=3 * CLOSE_SECONDS)

    async def ready(self) -> bool:
        return self._connected.is_set() and await reachable(self._producer.client)

    async def publish(
        self,
        topic: str,
        records: Sequence[Record],
        *,
        headers: Headers | None = None,
        timeout: float = 3.0,
    ) -> None:
        """Return once every (key, value) is acknowledged. `headers` go on those without any.

        After `KafkaUnavailable`, any of the records may still arrive.
        """
        if not records:
            return
        try:
            async with asyncio.timeout(timeout):
                while not self._connected.is_set():
                    await self._connected.wait()
                await self._send(self._producer, topic, records, list(headers or ()))
        except TimeoutError:
            raise KafkaUnavailable(
                f"Kafka did not acknowledge records for {topic} within {timeout:g} s."
            ) from None
        except MessageSizeTooLargeError as error:
            raise RecordTooLarge(f"A record exceeds max.message.bytes of {topic}.") from error
        except KafkaError as error:
            raise KafkaUnavailable(f"Kafka refused records for {topic}: {error!r}.") from error

    async def _send(
        self, producer: Any, topic: str, records: Sequence[Record], headers: Headers
    ) -> None:
        if topic not in self._known_topics:
            await require_topic(self._settings, topic)
            self._known_topics.add(topic)
        count = len(await producer.partitions_for(topic))
        unsent = {
            partition: _batches(producer, share, headers)
            for partition, share in _by_partition(records, count).items()
        }
        # Each partition has one batch under way at a time, so that none overtakes a refused one.
        # send_batch waits while an earlier batch is queued, so an outage piles up no records.
        try:
            while wave := {p: batch for p, rest in unsent.items() if (batch := next(rest, None))}:
                acks = [
                    await producer.send_batch(batch, topic, partition=partition)
                    for partition, batch in wave.items()
                ]
                await asyncio.gather(*acks)
        except KafkaError:
            # A refused batch leaves a gap in the producer's sequence numbers, so it is replaced.
            if producer is self._producer:
                self._connected.clear()
                self._must_reconnect.set()
            raise

    async def _session(self) -> None:
        async with admin_client(self._settings):
            pass  # Unlike the producer, the admin client says why it cannot connect.
        producer = AIOKafkaProducer(
            **self._options,
            client_id="recado",
            enable_idempotence=True,
            max_batch_size=BATCH_BYTES,
            request_timeout_ms=REQUEST_TIMEOUT_MS,
            retry_backoff_ms=RETRY_BACKOFF_MS,
        )
        try:
            async with asyncio.timeout(REQUEST_TIMEOUT_MS / 1000):
                await producer.start()
            self._producer = producer
            self._must_reconnect.clear()
            self._connected.set()
            await self._must_reconnect.wait()
            # What this producer still holds must not arrive after the next one's records.
            await close_within(None, producer.stop())
        finally:
            self._connected.clear()
            await close_within(CLOSE_SECONDS, producer.stop())


@lru_cache(maxsize=32_768)  # aiokafka hashes in pure Python, which would be most of the cost.
def _partition_of(key: bytes, count: int) -> int:
    return int(DefaultPartitioner()(key, range(count), range(count)))


def _by_partition(records: Sequence[Record], count: int) -> dict[int, list[Record]]:
    keyless = random.randrange(count)
    shares: dict[int, list[Record]] = defaultdict(list)
    for record in records:
        key = record[0]
        shares[keyless if key is None else _partition_of(key, count)].append(record)
    return shares


def _batches(producer: Any, records: list[Record], headers: Headers) -> Iterator[Any]:
    batch = producer.create_batch()
    for key, value, *own in records:
        its_headers = own[0] if own else headers
        while batch.append(timestamp=None, key=key, value=value, headers=its_headers) is None:
            yield batch
            batch = producer.create_batch()
    yield batch
