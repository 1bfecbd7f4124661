"""Hands a topic's records to a handler, batch by batch, through outages and rebalances."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Self

import structlog
from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, KafkaError
from prometheus_client import Counter, Gauge

from recado.runtime.kafka.connection import client_options, reachable, stay_connected
from recado.runtime.kafka.subscription import Batch, Subscription
from recado.runtime.kafka.topics import require_topic
from recado.runtime.settings import KafkaSettings

log = structlog.get_logger()

LAG = Gauge(
    "recado_consumer_lag", "Records not yet handled, on this replica's partitions.", ["topic"]
)
UP = Gauge("recado_consumer_up", "Whether this replica is reading the topic.", ["topic"])
FAILURES = Counter(
    "recado_consumer_failures", "Batches that could not be read or handled.", ["topic"]
)
LAG_EVERY_SECONDS = 10.0
FIRST_BACKOFF_SECONDS = 0.1
LONGEST_BACKOFF_SECONDS = 5.0


class Consumer:
    """Connects in the background, so entering it never waits for Kafka or for the topic.

    With no group, it reads every partition from the latest record. With a group it starts from
    the earliest, and `at_least_once` says whether a batch is committed only after the handler
    has returned, or on a timer. Leaving it gives the batch in hand ten seconds to finish.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        topic: str,
        handler: Callable[[Batch], Awaitable[None]],
        *,
        group: str | None,
        at_least_once: bool,
        max_records: int,
    ) -> None:
        if at_least_once and not group:
            raise ValueError("at_least_once needs a group to commit to.")
        client_options(settings)  # Unusable certificates stop the service now, not in a retry loop.
        self._settings = settings
        self._topic = topic
        self._handler = handler
        self._subscribe = partial(
            Subscription,
            settings,
            topic,
            self._deliver_until_handled if at_least_once else self._deliver_once,
            group=group,
            at_least_once=at_least_once,
            max_records=max_records,
        )
        self._live: Subscription | None = None
        self._backlog_ends: dict[int, int | None] = {}
        self._up, self._failures = UP.labels(topic), FAILURES.labels(topic)

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(stay_connected(self._topic, self._session))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def ready(self) -> bool:
        """Once true, whatever is published from then on will reach a handler."""
        live = self._live
        return live is not None and await reachable(live.client._client)

    def backlog_end(self, partition: int) -> int | None:
        """Where the partition ended when the batch in hand was fetched: its last stable offset."""
        return self._backlog_ends.get(partition)

    async def settled_positions(self) -> dict[int, int]:
        """For each assigned partition, an offset below which every record has been handled.

        It never waits: a partition whose position is not known yet is left out.
        """
        if (live := self._live) is None:
            return {}
        settled: dict[int, int] = {}
        for part in live.client.assignment():
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(0):
                    position = await live.client.position(part)
                # At those times, a position may be past a batch that was given up.
                if not (live.rebalancing or live.over.is_set()):
                    in_hand = live.in_hand.get(part.partition, position)
                    settled[part.partition] = min(position, in_hand)
        return settled

    async def _session(self) -> None:
        await require_topic(self._settings, self._topic)
        subscription = self._subscribe()
        try:
            await subscription.open()
            with suppress(KafkaError):  # A rebalance took the partition meanwhile.
                for part in subscription.client.assignment():
                    await subscription.client.position(part)
            self._live = subscription
            log.info("kafka_consuming", topic=self._topic)
            async with asyncio.TaskGroup() as tasks:
                measuring = tasks.create_task(self._measure_lag(subscription))
                await subscription.over.wait()
                measuring.cancel()
        finally:
            self._live = None
            self._up.set(0)
            await subscription.close()
        if subscription.failure:
            self._failures.inc()
            raise subscription.failure

    async def _measure_lag(self, subscription: Subscription) -> None:
        # Asked of the broker, since a consumer whose handler is stuck fetches nothing new.
        lag = LAG.labels(self._topic)
        while True:
            self._up.set(await self.ready())
            with suppress(KafkaError):
                ends = await subscription.client.end_offsets(list(subscription.client.assignment()))
                settled = await self.settled_positions()
                lag.set(sum(max(0, n - settled.get(p.partition, n)) for p, n in ends.items()))
            await asyncio.sleep(LAG_EVERY_SECONDS)

    async def _deliver_once(self, subscription: Subscription, records: Batch) -> None:
        await self._handled(records, self._ends_of(subscription))
        subscription.in_hand = {}

    async def _deliver_until_handled(self, subscription: Subscription, records: Batch) -> None:
        rebalances = subscription.rebalances
        ends = self._ends_of(subscription)
        backoff = FIRST_BACKOFF_SECONDS
        # Giving up commits nothing, and whoever has the partition next starts from the commit.
        while not subscription.over.is_set() and subscription.rebalances == rebalances:
            if await self._handled(records, ends):
                subscription.in_hand = {}
                with suppress(CommitFailedError):  # Rebalanced meanwhile: the batch comes again.
                    await subscription.client.commit()
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(subscription.over.wait(), backoff * random.uniform(0.5, 1))
            backoff = min(backoff * 2, LONGEST_BACKOFF_SECONDS)
        subscription.in_hand = {}

    def _ends_of(self, subscription: Subscription) -> dict[int, int | None]:
        return {
            partition: subscription.client.last_stable_offset(
                TopicPartition(self._topic, partition)
            )
            for partition in subscription.in_hand
        }

    async def _handled(self, records: Batch, ends: dict[int, int | None]) -> bool:
        self._backlog_ends = ends
        try:
            await self._handler(records)
        except Exception:
            self._failures.inc()
            log.exception("kafka_handler_failed", topic=self._topic, records=len(records))
            return False
        return True
