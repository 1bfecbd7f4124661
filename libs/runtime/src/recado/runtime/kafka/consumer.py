"""Hands a topic's records to a handler, batch by batch, through outages and rebalances."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

import structlog
from aiokafka import AIOKafkaClient, ConsumerRecord
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from prometheus_client import Counter, Gauge

from recado.runtime.kafka.connection import (
    CONNECT_TIMEOUT_MS,
    KafkaUnavailable,
    admin_client,
    client_options,
    close_within,
    reachable,
    stay_connected,
)
from recado.runtime.kafka.subscription import LAST_COMMIT_SECONDS, Subscription
from recado.runtime.kafka.tenant_ordering import Batch, TenantOrdering
from recado.runtime.kafka.topic_watch import LOOK_EVERY_SECONDS, TopicWatch
from recado.runtime.kafka.topics import TopicsMissing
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
# For this long after a look, the topic is taken to be the same, so that no batch waits for one.
SAME_TOPIC_SECONDS = 1.0


class Consumer:
    """Connects in the background, so entering it never waits for Kafka or for the topic.

    With no group, it reads every partition from the latest record. With a group it starts from
    the earliest, and commits what has been handled. With `at_least_once`, a batch comes again
    until the handler returns; otherwise one that fails is passed over.

    The handler gets each tenant's records in order, while it may still be busy with another
    tenant's, and `progressed` is called after it. Leaving the consumer gives the batches that are
    being handled ten seconds to finish.

    `may_commit` is asked before every commit, once its offsets are fixed. If it refuses or raises,
    they are not committed, and it is asked again later.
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
        may_commit: Callable[[], Awaitable[bool]] = lambda: asyncio.sleep(0, True),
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
        self._may_commit = may_commit
        self.watch = TopicWatch(settings, topic)
        self._is_looking = False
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

    async def has_topic(self) -> bool:
        """This is false only while Kafka answers that it lacks the topic."""
        return not self.watch.is_missing

    def read_again(self) -> None:
        """Drop the records in hand, commit no more, and go back to the committed offsets."""
        if self._live:
            self._live.abandon()

    @property
    def reading(self) -> object:
        """This changes whenever records may come again, as after a rebalance or `read_again`."""
        return self._live and self._live.reading

    async def ends(self) -> dict[int, int] | None:
        """Where each of the topic's partitions ends, or None if that is not known now."""
        if self._live:
            return await self._live.ends()
        return {} if self.watch.is_missing else None

    def backlog_end(self, partition: int) -> int | None:
        """Where the partition ended when it was last fetched: its last stable offset."""
        return self._live.backlog_ends.get(partition) if self._live else None

    async def read_positions(self) -> dict[int, int]:
        """How far each assigned partition has been read. Those not yet known are left out."""
        # After this process has stood still, its positions may be those of a topic that is gone.
        is_in_doubt = self._is_looking and not self._was_same_topic_at(time.monotonic())
        return await self._live.read_positions() if self._live and not is_in_doubt else {}

    def settled(self, read: dict[int, int], tenant: str | None = None) -> dict[int, int]:
        """Lower each of `read_positions` to the first unhandled record, of one tenant or of any."""
        return self._live.settled(read, tenant) if self._live else {}

    async def _session(self) -> None:
        try:
            async with admin_client(self._settings, seconds=None) as admin:
                await self._read_topic(admin, await self.watch.look(admin))
        except KafkaUnavailable as error:
            self.watch.is_missing = isinstance(error, TopicsMissing)
            raise

    async def _read_topic(self, admin: AIOKafkaAdminClient, topic_id: str) -> None:
        ordering = TenantOrdering(self._handle, self._tenant_of, self._max_records)
        subscription = Subscription(
            self._settings,
            self._topic,
            ordering,
            admin,
            topic_id=topic_id,
            group=self._group,
            read_committed=self._at_least_once,
            may_commit=self._is_commit_allowed,
        )
        # aiokafka's consumer does not say whether it is connected, so a plain client stands in.
        self._probe = AIOKafkaClient(**self._options, request_timeout_ms=CONNECT_TIMEOUT_MS)
        try:
            await self._probe.bootstrap()
            await self._consume(subscription, admin)
        finally:
            self._live = None
            self._up.set(0)
            subscription.abandon()
            await close_within(CLOSE_SECONDS, subscription.client.stop(), self._probe.close())

    async def _consume(self, subscription: Subscription, admin: AIOKafkaAdminClient) -> None:
        tasks = [
            asyncio.create_task(self._keep_reading(subscription)),
            asyncio.create_task(self._keep_reporting(subscription)),
            asyncio.create_task(self._keep_committing(subscription)),
            asyncio.create_task(self._keep_watching(subscription)),
            replaced := asyncio.create_task(self._until_replaced(subscription, admin)),
            abandoned := asyncio.create_task(subscription.abandoned.wait()),
        ]
        try:
            try:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
        except asyncio.CancelledError:  # The service is stopping.
            await subscription.ordering.finish(DRAIN_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(LAST_COMMIT_SECONDS):
                    await self._report_progress()
                    await subscription.commit()
            raise
        errors = [error for task in ended if not task.cancelled() and (error := task.exception())]
        if errors or not ended <= {replaced, abandoned}:
            self._failures.inc()
            raise errors[0] if errors else KafkaUnavailable("The consumer stopped fetching.")

    async def _keep_reading(self, subscription: Subscription) -> None:
        await subscription.start()
        self._live = subscription
        log.info("kafka_consuming", topic=self._topic)
        await subscription.keep_reading(self._max_records)

    async def _until_replaced(self, subscription: Subscription, admin: AIOKafkaAdminClient) -> None:
        """This raises if the topic is deleted. An outage is left to aiokafka."""
        while True:
            try:
                if await self.watch.look(admin) != subscription.topic_id:
                    return subscription.abandon()
                self._is_looking = True
            except TopicsMissing:
                raise
            except (KafkaError, KafkaUnavailable, TimeoutError):
                self._is_looking = False
            await asyncio.sleep(LOOK_EVERY_SECONDS)

    def _was_same_topic_at(self, moment: float) -> bool:
        return moment < self.watch.seen_at + SAME_TOPIC_SECONDS

    async def _is_commit_allowed(self) -> bool:
        try:
            return await self._may_commit()
        except Exception:
            log.exception("kafka_commit_not_checked", topic=self._topic)
            return False

    async def _handle(self, records: Batch) -> None:
        if self._at_least_once and (live := self._live):
            # An old offset in a new topic would put these records before the ones that it skips.
            fetched_at = live.fetched_at
            while live.is_rebalancing or not self._was_same_topic_at(fetched_at):
                await asyncio.sleep(0.01)
        try:
            await self._handler(records)
        except Exception:
            self._failures.inc()
            log.exception("kafka_handler_failed", topic=self._topic, records=len(records))
            if self._at_least_once:
                raise

    async def _keep_committing(self, subscription: Subscription) -> None:
        while await subscription.uncommitted.wait():
            subscription.uncommitted.clear()
            if not await subscription.commit():
                subscription.uncommitted.set()
                await asyncio.sleep(COMMIT_EVERY_SECONDS)
            elif not self._at_least_once:  # Such records are cheap to repeat, and a commit is not.
                await asyncio.sleep(COMMIT_EVERY_SECONDS)

    async def _keep_reporting(self, subscription: Subscription) -> None:
        """It is apart from the commits, which `may_commit` can hold up."""
        while await subscription.ordering.progressed.wait():
            subscription.ordering.progressed.clear()
            await self._report_progress()
            subscription.uncommitted.set()

    async def _report_progress(self) -> None:
        try:
            await self._progressed()
        except Exception:
            log.exception("kafka_progress_not_recorded", topic=self._topic)

    async def _keep_watching(self, subscription: Subscription) -> None:
        """Update the gauges. This returns, and so ends the session, if aiokafka stops fetching."""
        client, lag = subscription.client, LAG.labels(self._topic)
        fetched_at: dict[object, int | None] = {}
        stalled_for = 0.0
        await subscription.started.wait()
        while stalled_for < STALLED_SECONDS:
            self._up.set(await self.ready())
            earlier, fetched_at = fetched_at, {}
            # The broker is asked, since a partition that is full is not fetched any more.
            if ends := await subscription.ends():
                settled = self.settled(await self.read_positions())
                lag.set(sum(max(0, n - settled.get(part, n)) for part, n in ends.items()))
                wanted = client.assignment() - client.paused()
                fetched_at = {part: client.last_poll_timestamp(part) for part in wanted}
            # After an unexpected error, aiokafka's fetching task ends without telling getmany.
            # The sign is that Kafka answers the request above, while no fetch is ever answered.
            is_stalled = fetched_at and fetched_at == earlier
            stalled_for = stalled_for + LAG_EVERY_SECONDS if is_stalled else 0
            await asyncio.sleep(LAG_EVERY_SECONDS)
