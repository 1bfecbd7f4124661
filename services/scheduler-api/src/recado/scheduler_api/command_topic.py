"""Consumes the commands topic. An offset is committed once its result or dead letter is stored."""

import asyncio
import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import structlog
from prometheus_client import Counter
from pydantic import TypeAdapter, ValidationError

from recado.contracts.commands import COMMANDS, CommandEnvelope
from recado.contracts.fields import Id
from recado.domain.context import Cause
from recado.domain.events import CommandRejected
from recado.domain.media.uploads import Upload
from recado.domain.refusal import Refusal
from recado.runtime.kafka import Consumer, Publisher, Topics
from recado.runtime.kafka.topics import COMMANDS_GROUP
from recado.runtime.tracing import span
from recado.scheduler_api.command_batch import CommandBatch
from recado.scheduler_api.command_catch_up import CommandCatchUp
from recado.scheduler_api.command_progress import CommandProgress
from recado.scheduler_api.command_rereading import Rereading
from recado.scheduler_api.commands import read_command, use_case_for
from recado.scheduler_api.invalid_data import validated
from recado.scheduler_api.wiring import Wiring
from recado.store.database import Unavailable
from recado.store.rates import Rates
from recado.usecases.plumbing.core import UseCase
from recado.usecases.plumbing.idempotency import IdempotencyKey, answer_key, answer_once, refuse
from recado.usecases.plumbing.tx import Tx

log = structlog.get_logger()

RECORDS_PER_BATCH = 256
DEAD_LETTERS = Counter("recado_dead_letters", "Commands that could not be read.")
_ID = TypeAdapter[str](Id)
_YEAR_9000_MS = 221_845_392_000_000


class CommandTopic:
    """Applies each tenant's commands in order, and apart from every other tenant's."""

    def __init__(self, wiring: Wiring, publisher: Publisher) -> None:
        self._wiring = wiring
        self._publisher = publisher
        self._topics = Topics(wiring.settings.topic_prefix)
        self._keep = timedelta(days=wiring.settings.command_key_days)
        self._rates = Rates(wiring.settings.tenant_requests_per_second)
        self._rereading = Rereading(wiring.core.database, lambda: self.consumer.read_again())
        self.consumer: Consumer = Consumer(
            wiring.settings,
            self._topics.commands,
            lambda records: wiring.turns.run(_tenant_of(records[0]), self._handle(records)),
            group=COMMANDS_GROUP,
            at_least_once=True,
            max_records=RECORDS_PER_BATCH,
            tenant_of=_tenant_of,
            progressed=lambda: self.progress.record(),
            may_commit=self._rereading.may_commit,
        )
        self.progress = CommandProgress(wiring.core.database, self.consumer, self._rereading)
        self.catch_up = CommandCatchUp(wiring.core.database, self.consumer)
        publisher.watch(self._topics.dead_letters)

    async def _handle(self, records: Sequence[Any]) -> None:
        await self._rereading.until_open()
        await self.progress.before(records)
        batch = CommandBatch(self._wiring.core, _tenant_of(records[0]))
        for record in records:
            while seconds := self._rates.wait_for(batch.tenant):
                await batch.apply()
                await asyncio.sleep(seconds)
            try:
                envelope = _read_envelope(record.value)
            except Refusal as refusal:
                batch.dead.append((record, refusal.detail))
            else:
                use_case = await self._prepare(record, envelope, batch)
                batch.add(record, self._rereading.in_order(use_case))
        await batch.apply()
        await asyncio.gather(*(self._set_aside(record, reason) for record, reason in batch.dead))

    async def _prepare(
        self, record: Any, envelope: CommandEnvelope, batch: CommandBatch
    ) -> UseCase[object]:
        published_at = None
        if 0 < record.timestamp < _YEAR_9000_MS:
            published_at = datetime.fromtimestamp(record.timestamp / 1000, UTC)
        backlog = self.progress.backlog_of(batch.tenant, record.partition, record.offset)
        key = IdempotencyKey(answer_key("command", envelope.source, envelope.id), self._keep)

        with span(envelope.type, envelope.traceparent or _traceparent(record)) as traceparent:
            cause = Cause(traceparent, envelope.id, published_at, *backlog)
            try:
                use_case, upload = await use_case_for(self._wiring, read_command(envelope), batch)
                if upload is not None:
                    await self._store(upload, lambda tx: tx.because(cause, use_case), key, batch)
            except Unavailable:
                raise
            except Exception as error:
                use_case = partial(refuse, error=error)

        apply = partial(
            answer_once,
            key=key,
            use_case=partial(_without_result, use_case=use_case),
            refused=partial(_reject, envelope=envelope),
        )
        return lambda tx: tx.because(cause, apply)

    async def _store(
        self, upload: Upload, use_case: UseCase[object], key: IdempotencyKey, batch: CommandBatch
    ) -> None:
        store = partial(self._wiring.media.store_for, batch.tenant, upload, use_case, key)
        try:
            await store()
        except Refusal:
            await batch.apply()  # An earlier command may provide what this one lacks.
            await store()

    async def _set_aside(self, record: Any, reason: str) -> None:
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


def _tenant_of(record: Any) -> str:
    """Records that name no tenant are handled together, and go to the dead letters."""
    try:
        return str(json.loads(record.value or b"")["tenantid"])
    except (ValueError, RecursionError, LookupError, TypeError):
        return ""


def _read_envelope(value: bytes | None) -> CommandEnvelope:
    try:
        # Python's parser lets half a surrogate pair through, to be refused to the command's author.
        envelope = validated(CommandEnvelope, json.loads(value or b""))
    except (ValueError, RecursionError):
        raise Refusal("invalidRequest", "It is not JSON." if value else "It is empty.") from None
    if envelope.type not in COMMANDS:
        raise Refusal("invalidRequest", "type: is not a command that recado knows.")
    return envelope


def _traceparent(record: Any) -> str | None:
    found = (value for name, value in record.headers if name == "traceparent" and value)
    return next(found, b"").decode("latin-1") or None


def _without_result(tx: Tx, use_case: UseCase[object]) -> None:
    use_case(tx)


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
