"""One connection's worth of consuming, on a FastStream batch subscriber.

Several of FastStream's and aiokafka's habits lose records or stall; each is undone here.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from aiokafka import ConsumerRebalanceListener, ConsumerRecord
from faststream import AckPolicy
from faststream.kafka import KafkaBroker
from faststream.message import StreamMessage
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from recado.runtime.kafka.connection import (
    RETRY_BACKOFF_MS,
    client_options,
    finish_within,
)
from recado.runtime.kafka.header_names import tolerate_any_header_name
from recado.runtime.settings import KafkaSettings

DRAIN_SECONDS = 10.0
CLOSE_SECONDS = 3.0
HEARTBEAT_MS = 500  # Members hear of a rebalance only in the answer to a heartbeat.
# After a rebalance, the first fetch queues behind the long poll that was already under way.
GROUP_LONG_POLL_MS = 1000
LONG_POLL_MS = 5000
NEVER_MS = 10 * 365 * 24 * 3600 * 1000

Batch = Sequence[ConsumerRecord]

_SASL = {"PLAIN": SASLPlaintext, "SCRAM-SHA-256": SASLScram256, "SCRAM-SHA-512": SASLScram512}


class Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        settings: KafkaSettings,
        topic: str,
        deliver: Callable[["Subscription", Batch], Awaitable[None]],
        revoked: Callable[[], None],
        *,
        group: str | None,
        at_least_once: bool,
        max_records: int,
    ) -> None:
        self._revoked = revoked
        self.over = asyncio.Event()
        self.failure: BaseException | None = None
        self.rebalances = 0
        self.rebalancing = False
        # The first offset, by partition, of the batch that is fetched but not yet handled.
        self.in_hand: dict[int, int] = {}
        self.client: Any = None

        tolerate_any_header_name()
        options = client_options(settings)
        session_ms = int(settings.kafka_session_timeout_seconds * 1000)
        self._broker = KafkaBroker(
            options["bootstrap_servers"],
            security=_security(options),
            client_id="recado",
            consumer_only=True,
            allow_auto_create_topics=False,
            request_timeout_ms=session_ms + 10_000,  # A join may take a whole session timeout.
            retry_backoff_ms=RETRY_BACKOFF_MS,
            graceful_timeout=DRAIN_SECONDS,
            apply_types=False,
            logger=self,
        )
        self._subscriber = self._broker.subscriber(
            topic,
            batch=True,
            max_records=max_records,
            group_id=settings.topic_prefix + group if group else None,
            ack_policy=AckPolicy.ACK_FIRST if group and not at_least_once else AckPolicy.MANUAL,
            auto_offset_reset="earliest" if group else "latest",
            auto_commit_interval_ms=2000,
            isolation_level="read_committed" if at_least_once else "read_uncommitted",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(HEARTBEAT_MS, session_ms // 3),
            fetch_max_wait_ms=GROUP_LONG_POLL_MS if group else LONG_POLL_MS,
            fetch_max_bytes=8 * 1024 * 1024,
            consumer_timeout_ms=LONG_POLL_MS,
            # After a poll that times out, FastStream sleeps as long again, deaf to new records.
            batch_timeout_ms=NEVER_MS,
            listener=self,
            parser=self._parse,
            decoder=_raw_records,
            no_reply=True,
        )

        async def handle(records: Batch) -> None:
            await deliver(self, records)

        self._subscriber(handle)

    async def _parse(self, records: Any) -> StreamMessage[Any]:
        """FastStream's own parser drops the whole batch for one header that is not text."""
        self.client = self._subscriber.consumer
        self.in_hand = {record.partition: record.offset for record in reversed(records)}
        return StreamMessage(records, b"", correlation_id="-", message_id="-")

    async def open(self) -> None:
        await self._broker.start()
        self.client = self._subscriber.consumer
        # A partition with unread records is left out of the next fetch once they are 0.1 s old,
        # and then waits out that whole long poll. So fetch only when all have been read.
        self.client._fetcher._prefetch_backoff = NEVER_MS / 1000
        for task in (*self._subscriber.tasks, self.client._fetcher.error_future):
            task.add_done_callback(self._task_ended)

    async def close(self) -> None:
        self.over.set()
        client: Any = self._subscriber.consumer
        self._subscriber.running = False
        patience = CLOSE_SECONDS + (DRAIN_SECONDS if self.in_hand else 0)
        await finish_within(patience, self._broker.stop())
        if client is None or self._subscriber.consumer is None:
            return
        # The polite way did not finish, so Kafka is away.
        for task in self._subscriber.tasks:
            task.cancel()
        if client._coordinator is not None and client._group_id is not None:
            await finish_within(1, client._coordinator._stop_heartbeat_task())
        if client._fetcher is not None:
            await finish_within(1, client._fetcher.close())
        await client._client.close()

    def log(self, level: int, msg: Any, /, *, exc_info: Any = None, extra: Any = None) -> None:
        """FastStream's logger. A poll that fails has already moved past records it never
        returned, and FastStream would log that and poll on; we start again from the commit."""
        if level >= logging.ERROR:
            self._fail(exc_info if isinstance(exc_info, Exception) else RuntimeError(msg))

    def _task_ended(self, task: asyncio.Task[Any]) -> None:
        error = None if task.cancelled() else task.exception()
        self._fail(error or RuntimeError("The consumer stopped fetching."))

    def _fail(self, error: BaseException) -> None:
        if not self.over.is_set():
            self.failure = error
            self.over.set()

    async def on_partitions_revoked(self, revoked: object) -> None:
        self.rebalances += 1
        self.rebalancing = True
        self._revoked()

    async def on_partitions_assigned(self, assigned: object) -> None:
        self.rebalancing = False


async def _raw_records(message: StreamMessage[Any]) -> Any:
    return message.raw_message


def _security(options: dict[str, Any]) -> BaseSecurity:
    tls = {"ssl_context": options["ssl_context"], "use_ssl": options["ssl_context"] is not None}
    if mechanism := options.get("sasl_mechanism"):
        sasl: BaseSecurity = _SASL[mechanism](
            options["sasl_plain_username"], options["sasl_plain_password"], **tls
        )
        return sasl
    return BaseSecurity(**tls)
