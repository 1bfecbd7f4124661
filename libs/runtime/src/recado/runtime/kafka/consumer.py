"""Hands a topic's records to a handler, batch by batch, through outages and rebalances."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

import structlog
from aiokafka import AIOKafkaClient, ConsumerRecord
from aiokafka.errors import KafkaError
from prometheus_client import Counter, Gauge

from recado.runtime.kafka.connection import (
    CONNECT_TIMEOUT_MS,
    KafkaUnavailable,
    client_options,
    close_within,
    reachable,
    stay_connected,
)
from recado.runtime.kafka.subscription import LAST_COMMIT_SECONDS, Subscription
from recado.runtime.kafka.tenant_ordering import Batch, TenantOrdering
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
STALLED_SECONDS = 30.0
COMMIT_EVERY_SECONDS = 2.0
DRAIN_SECONDS = 10.0
CLOSE_SECONDS = 3.0


class Consumer:
    """Connects in the background, so entering it never waits for Kafka or for the topic.

    With no group, it reads every partition from the latest record. With a group it starts from
    the earliest, and commits what has been handled. With `at_least_once`, a batch comes again
    until the handler returns; otherwise one that fails is passed over.

    The handler gets each tenant's records in order, while it may still be busy with another
    tenant's, and `progressed` is called after it. Leaving the consumer gives the batches that are
    being handled ten seconds to finish.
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
        tenant_of: Callable[[ConsumerRecord], str] = lambda _: "",
        progressed: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0),
    ) -> None:
        if at_least_once and not group:
            raise ValueError("at_least_once needs a group to commit to.")
        # Unusable certificates raise here, which stops the service, and not in the retry loop.
        self._options = client_options(settings)
        self._settings = settings
        self._topic = topic
        self._handler = handler
        self._group = group
        self._at_least_once = at_least_once
        self._max_records = max_records
        self._tenant_of = tenant_of
        self._progressed = progressed
        self._live: Subscription | None = None
        self._up, self._failures = UP.labels(topic), FAILURES.labels(topic)

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(stay_connected(self._topic, self._session))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def ready(self) -> bool:
        """Once this is true, whatever is published from then on will reach a handler."""
        return self._live is not None and await reachable(self._probe)

    def backlog_end(self, partition: int) -> int | None:
        """Where the partition ended when it was last fetched: its last stable offset."""
        return self._live.backlog_ends.get(partition) if self._live else None

    async def read_positions(self) -> dict[int, int]:
        """How far each assigned partition has been read. Those not yet known are left out."""
        return await self._live.read_positions() if self._live else {}

    def settled(self, read: dict[int, int], tenant: str | None = None) -> dict[int, int]:
        """Lower each of `read_positions` to the first unhandled record, of one tenant or of any."""
        return self._live.settled(read, tenant) if self._live else {}

    async def _session(self) -> None:
        await require_topic(self._settings, self._topic)
        ordering = TenantOrdering(self._handle, self._tenant_of, self._max_records)
        subscription = Subscription(
            self._settings,
            self._topic,
            ordering,
            group=self._group,
            read_committed=self._at_least_once,
        )
        # aiokafka's consumer does not say whether it is connected, so a plain client stands in.
        self._probe = AIOKafkaClient(**self._options, request_timeout_ms=CONNECT_TIMEOUT_MS)
        try:
            await self._probe.bootstrap()
            await subscription.start()
            self._live = subscription
            log.info("kafka_consuming", topic=self._topic)
            await self._consume(subscription)
        finally:
            self._live = None
            self._up.set(0)
            subscription.abandon()
            await close_within(CLOSE_SECONDS, subscription.client.stop(), self._probe.close())

    async def _consume(self, subscription: Subscription) -> None:
        tasks = [
            asyncio.create_task(subscription.keep_reading(self._max_records)),
            asyncio.create_task(self._keep_committing(subscription)),
            asyncio.create_task(self._keep_watching(subscription)),
        ]
        try:
            try:
                (ended, *_), _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
        except asyncio.CancelledError:  # The service is stopping.
            await subscription.ordering.finish(DRAIN_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._commit(subscription), LAST_COMMIT_SECONDS)
            raise
        self._failures.inc()
        error = None if ended.cancelled() else ended.exception()
        raise error or KafkaUnavailable("The consumer stopped fetching.")

    async def _handle(self, records: Batch) -> None:
        try:
            await self._handler(records)
        except Exception:
            self._failures.inc()
            log.exception("kafka_handler_failed", topic=self._topic, records=len(records))
            if self._at_least_once:
                raise

    async def _keep_committing(self, subscription: Subscription) -> None:
        while await subscription.ordering.progressed.wait():
            subscription.ordering.progressed.clear()
            await self._commit(subscription)
            if not self._at_least_once:  # Such records are cheap to repeat, and a commit is not.
                await asyncio.sleep(COMMIT_EVERY_SECONDS)

    async def _commit(self, subscription: Subscription) -> None:
        try:
            await self._progressed()
        except Exception:
            log.exception("kafka_progress_not_recorded", topic=self._topic)
        await subscription.commit()

    async def _keep_watching(self, subscription: Subscription) -> None:
        """Update the gauges. This returns, and so ends the session, if aiokafka stops fetching."""
        client, lag = subscription.client, LAG.labels(self._topic)
        fetched_at: dict[object, int | None] = {}
        stalled_for = 0.0
        while stalled_for < STALLED_SECONDS:
            self._up.set(await self.ready())
            earlier, fetched_at = fetched_at, {}
            with suppress(KafkaError):
                # The broker is asked, since a partition that is full is not fetched any more.
                ends = await client.end_offsets(list(client.assignment()))
                settled = self.settled(await self.read_positions())
                lag.set(sum(max(0, n - settled.get(p.partition, n)) for p, n in ends.items()))
                wanted = client.assignment() - client.paused()
                fetched_at = {part: client.last_poll_timestamp(part) for part in wanted}
            # After an unexpected error, aiokafka's fetching task ends without telling getmany.
            # The sign is that Kafka answers the request above, while no fetch is ever answered.
            is_stalled = fetched_at and fetched_at == earlier
            stalled_for = stalled_for + LAG_EVERY_SECONDS if is_stalled else 0
            await asyncio.sleep(LAG_EVERY_SECONDS)
