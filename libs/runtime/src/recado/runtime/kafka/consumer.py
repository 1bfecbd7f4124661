"""Hands a topic's records to a handler, batch by batch, through outages and rebalances."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Self

import structlog
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from prometheus_client import Counter, Gauge

from recado.runtime.kafka.connection import client_options, finish_within, reachable, stay_connected
from recado.runtime.kafka.lanes import Lanes
from recado.runtime.kafka.subscription import CLOSE_SECONDS, DRAIN_SECONDS, Batch, Subscription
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


class Consumer:
    """Connects in the background, so entering it never waits for Kafka or for the topic.

    With no group, it reads every partition from the latest record. With a group it starts from
    the earliest, and `at_least_once` says whether a record is committed only after the handler
    has returned, or on a timer. Leaving it gives the batches in hand ten seconds to finish.

    With `at_least_once`, `lane_of` divides the records. The handler gets each lane's in order,
    while it may still be busy with another lane's, and `progressed` is called after it.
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
        lane_of: Callable[[ConsumerRecord], str] = lambda _: "",
        progressed: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0),
    ) -> None:
        if at_least_once and not group:
            raise ValueError("at_least_once needs a group to commit to.")
        client_options(settings)  # Unusable certificates stop the service now, not in a retry loop.
        self._settings = settings
        self._topic = topic
        self._handler = handler
        self._progressed = progressed
        self._at_least_once = at_least_once
        self._subscribe = partial(
            Subscription,
            settings,
            topic,
            self._deliver_to_lanes if at_least_once else self._deliver_once,
            lambda: self._lanes.drop(),
            group=group,
            at_least_once=at_least_once,
            max_records=max_records,
        )
        self._new_lanes = partial(Lanes, self._handled, lane_of, max_records)
        self._lanes: Lanes = self._new_lanes()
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
        """Where the partition ended when it was last fetched: its last stable offset."""
        return self._backlog_ends.get(partition)

    async def settled_positions(self) -> dict[int, int]:
        """For each assigned partition, an offset below which every record has been handled."""
        return self.settled(await self.read_positions())

    def settled(self, read: dict[int, int], lane: str | None = None) -> dict[int, int]:
        """The same of positions that were read a moment ago, and for one lane if it is named."""
        first = self._lanes.first_unhandled(lane)
        return {part: min(position, first.get(part, position)) for part, position in read.items()}

    async def read_positions(self) -> dict[int, int]:
        """It never waits: a partition whose position is not known yet is left out."""
        if (live := self._live) is None:
            return {}
        read, rebalances = dict[int, int](), live.rebalances
        for part in live.client.assignment():
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(0):
                    position = await live.client.position(part)
                read[part.partition] = min(position, live.in_hand.get(part.partition, position))
        # At those times, a position may be past records that were given up.
        is_stale = live.rebalancing or live.rebalances != rebalances or live.over.is_set()
        return {} if is_stale else read

    async def _session(self) -> None:
        await require_topic(self._settings, self._topic)
        self._lanes = lanes = self._new_lanes()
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
                committing = tasks.create_task(self._keep_committing(subscription))
                await subscription.over.wait()
                measuring.cancel()
                committing.cancel()
        finally:
            if self._at_least_once and self._live and not subscription.over.is_set():
                await lanes.finish(DRAIN_SECONDS)
                await finish_within(CLOSE_SECONDS, self._commit(subscription))
            self._live = None
            lanes.drop()
            self._up.set(0)
            await subscription.close()
        if subscription.failure:
            self._failures.inc()
            raise subscription.failure

    async def _keep_committing(self, subscription: Subscription) -> None:
        while await self._lanes.progressed.wait():
            self._lanes.progressed.clear()
            self._pause_the_full(subscription)
            await self._commit(subscription)

    async def _commit(self, subscription: Subscription) -> None:
        try:
            await self._progressed()
        except Exception:
            log.exception("kafka_progress_not_recorded", topic=self._topic)
        if not (settled := await self.settled_positions()):
            return
        with suppress(KafkaError):  # It was rebalanced meanwhile, so the records come again.
            await subscription.client.commit(
                {TopicPartition(self._topic, part): offset for part, offset in settled.items()}
            )

    def _pause_the_full(self, subscription: Subscription) -> None:
        client = subscription.client
        assigned = {part.partition: part for part in client.assignment()}
        paused = {part.partition for part in client.paused()} if assigned else set()
        full = self._lanes.too_full(assigned, paused)
        client.pause(*(assigned[partition] for partition in full - paused))
        client.resume(*(assigned[partition] for partition in paused - full))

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
        await self._handled(records)
        subscription.in_hand = {}

    async def _deliver_to_lanes(self, subscription: Subscription, records: Batch) -> None:
        if not subscription.over.is_set():
            for partition in subscription.in_hand:
                part = TopicPartition(self._topic, partition)
                self._backlog_ends[partition] = subscription.client.last_stable_offset(part)
            self._lanes.add(records)
            self._pause_the_full(subscription)
        subscription.in_hand = {}
        await asyncio.sleep(0)  # With a backlog, the next poll would not let anything else run.

    async def _handled(self, records: Batch) -> bool:
        try:
            await self._handler(records)
        except Exception:
            self._failures.inc()
            log.exception("kafka_handler_failed", topic=self._topic, records=len(records))
            return False
        return True
