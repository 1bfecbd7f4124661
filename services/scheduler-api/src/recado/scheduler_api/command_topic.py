"""Consumes the commands topic. A record is passed only once its result or dead letter is stored."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import structlog
from prometheus_client import Counter
from pydantic import TypeAdapter, ValidationError

from recado.contracts.commands import COMMANDS, CommandEnvelope
from recado.contracts.events import CommandRejected
from recado.contracts.fields import Id
from recado.domain.refusal import Refusal
from recado.runtime.kafka import Consumer, Publisher, Topics
from recado.runtime.tracing import span
from recado.scheduler_api.commands import Settle, read_command, use_case_for
from recado.scheduler_api.errors import invalid_data
from recado.scheduler_api.wiring import Wiring
from recado.store.backlog import record_progress
from recado.store.database import Unavailable
from recado.usecases.core import UseCase
from recado.usecases.once import Once, answer_key, answer_once
from recado.usecases.tx import Cause, Tx

log = structlog.get_logger()

GROUP = "scheduler-api"
RECORDS_PER_BATCH = 1000
DEAD_LETTERS = Counter("recado_dead_letters", "Commands that could not be read.")
_ID = TypeAdapter[str](Id)
_YEAR_9000_MS = 221_845_392_000_000


class CommandTopic:
    def __init__(self, wiring: Wiring, publisher: Publisher) -> None:
        self._wiring = wiring
        self._publisher = publisher
        self._topics = Topics(wiring.settings.topic_prefix)
        self._keep = timedelta(days=wiring.settings.command_key_days)
        self._recorded: dict[int, int] = {}
        self.consumer = Consumer(
            wiring.settings,
            self._topics.commands,
            self._handle,
            group=GROUP,
            at_least_once=True,
            max_records=RECORDS_PER_BATCH,
        )

    async def record_idle_progress(self) -> None:
        """A transactional producer ends a partition with markers, which no batch ever holds."""
        with suppress(Unavailable):
            await self._record(await self.consumer.settled_positions())

    async def _record(self, offsets: dict[int, int]) -> None:
        news = {part: n for part, n in offsets.items() if n > self._recorded.get(part, 0)}
        if news:
            sources = {self._source(part): n for part, n in news.items()}
            await record_progress(self._wiring.core.database, sources)
            self._recorded |= news

    def _source(self, partition: int) -> str:
        return f"{self._topics.commands}/{partition}"

    async def _handle(self, records: Sequence[Any]) -> None:
        dead: list[tuple[Any, str]] = []
        ready: list[tuple[Any, str, UseCase[object]]] = []
        started: list[asyncio.Task[Any]] = []

        async def settle() -> None:
            await asyncio.gather(*started)
            # Queued in one go, so that none can overtake an earlier one that meets an outage.
            run = self._wiring.core.run
            calls = [run(tenant, use_case, record.partition) for record, tenant, use_case in ready]
            results = await asyncio.gather(*calls, return_exceptions=True)
            for (record, _, _), result in zip(ready, results, strict=True):
                if isinstance(result, Unavailable):
                    raise result
                if isinstance(result, BaseException):
                    log.error("command_failed", offset=record.offset, exc_info=result)
                    dead.append((record, f"recado could not apply it ({type(result).__name__})."))
            ready.clear()

        for record in records:
            try:
                envelope = _read_envelope(record.value)
            except Refusal as refusal:
                dead.append((record, refusal.detail))
            else:
                use_case = await self._prepare(record, envelope, settle, started)
                ready.append((record, envelope.tenantid, use_case))
        await settle()
        await asyncio.gather(*(self._bury(record, reason) for record, reason in dead))
        await self._record({record.partition: record.offset + 1 for record in records})

    async def _prepare(
        self,
        record: Any,
        envelope: CommandEnvelope,
        settle: Settle,
        started: list[asyncio.Task[Any]],
    ) -> UseCase[object]:
        with span(envelope.type, envelope.traceparent or _traceparent(record)) as traceparent:
            try:
                command = read_command(envelope)
                use_case = await use_case_for(
                    self._wiring, envelope.tenantid, command, settle, started
                )
            except Refusal as refusal:
                use_case = partial(_refuse, refusal=refusal)
        end = self.consumer.backlog_end(record.partition)
        behind = end is not None and record.offset + 1 < end
        published_at = None
        if 0 < record.timestamp < _YEAR_9000_MS:
            published_at = datetime.fromtimestamp(record.timestamp / 1000, UTC)
        cause = Cause(
            traceparent,
            envelope.id,
            published_at,
            self._source(record.partition) if behind else None,
            end if behind else None,
        )
        once = Once(answer_key("command", envelope.source, envelope.id), self._keep)
        apply = partial(
            answer_once,
            once=once,
            use_case=partial(_without_result, use_case=use_case),
            refused=partial(_reject, envelope=envelope),
        )
        return lambda tx: tx.because(cause, apply)

    async def _bury(self, record: Any, reason: str) -> None:
        origin = {
            "reason": reason,
            "topic": record.topic,
            "partition": record.partition,
            "offset": record.offset,
        }
        headers = [
            (f"recado-{name}", str(value).encode(errors="replace"))
            for name, value in origin.items()
        ]
        await self._publisher.publish(
            self._topics.dead_letters,
            [(record.key, record.value)],
            headers=[*record.headers, *headers],
            timeout=30,
        )
        DEAD_LETTERS.inc()
        log.warning("command_dead_lettered", partition=record.partition, offset=record.offset)


def _read_envelope(value: bytes | None) -> CommandEnvelope:
    try:
        # Python's parser lets half a surrogate pair through, to be refused to the command's author.
        envelope = CommandEnvelope.model_validate(json.loads(value or b""))
    except ValidationError as error:
        raise invalid_data(error) from None
    except (ValueError, RecursionError):
        raise Refusal("invalidRequest", "It is not JSON." if value else "It is empty.") from None
    if envelope.type not in COMMANDS:
        raise Refusal("invalidRequest", "type: is not a command that recado knows.")
    return envelope


def _traceparent(record: Any) -> str | None:
    found = (value for name, value in record.headers if name == "traceparent" and value)
    return next(found, b"").decode("latin-1") or None if record.headers else None


def _without_result(tx: Tx, use_case: UseCase[object]) -> None:
    use_case(tx)


def _refuse(_: Tx, refusal: Refusal) -> None:
    raise refusal


def _reject(tx: Tx, refusal: Refusal, envelope: CommandEnvelope) -> None:
    data = envelope.data if isinstance(envelope.data, dict) else {}
    tx.emit(
        CommandRejected(
            user_id=_id_or_none(data.get("userId")) or "",
            command_id=envelope.id,
            id=_id_or_none(data.get("id")),
            message=refusal.code,
            detail=refusal.detail,
            reason=refusal.reason,
            params=refusal.params if refusal.reason else None,
        )
    )


def _id_or_none(value: object) -> str | None:
    try:
        return _ID.validate_python(value)
    except ValidationError:
        return None
