"""The one call that a claim allows, and the look-ups of a call whose outcome is unknown."""

import asyncio
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from datetime import datetime
from functools import partial

import structlog
from msgspec import Struct
from prometheus_client import Histogram

from recado.domain.events import SentFile
from recado.domain.gateway import (
    FileGone,
    FileToSend,
    GatewayRecord,
    NotCalled,
    Outcome,
    Refused,
    Unknown,
)
from recado.domain.media.media_files import download_id
from recado.domain.messages.message import Message
from recado.domain.messages.proof import look_alikes
from recado.domain.policy import CALL_SHARE_OF_CLAIM
from recado.gateways.interface import UPLOAD_STEP, Gateway, WaitTurn
from recado.runtime.tracing import span
from recado.store.bucket import BucketUnavailable
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts.history import sent_after
from recado.usecases.gateways.registry import Gateways
from recado.usecases.messages.sends import Send
from recado.usecases.messages.unanswered import LookUp
from recado.usecases.plumbing.core import Core

log = structlog.get_logger()

LATENESS = Histogram(
    "recado_lateness_seconds",
    "From when a message could first have left to its call.",
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600),
)
# The gateway writes its history a moment after it sends.
LOOK_UP_PAUSES = (0, 0.2, 0.6)
# A dead sender may leave thousands of claims, and their look-ups must not flood the gateway.
LOOK_UPS_AT_ONCE = 50
_WAIT_FOR_LOOK_UP_SECONDS = 5
# The gateway was read just before the claim, and the call is not to wait for Postgres again.
_GATEWAY_AGE_SECONDS = 30
_FILE_GONE = Refused("Its file is no longer kept. Send it again as a new job.", "media_unavailable")


class _Call(Struct, frozen=True, gc=False):
    """Its claim is no older than `asked_at`, which is when it was first asked for."""

    gateway: Gateway
    send: Send
    asked_at: float
    wait_turn: WaitTurn | None


class GatewaySender:
    def __init__(self, core: Core, gateways: Gateways, memory_bytes: int) -> None:
        self._core = core
        self._gateways = gateways
        self._memory = Shares(memory_bytes)
        # A gateway that hangs leaves half of that, and half of a tenant's share, to the others.
        self._memory_of = defaultdict[str, Shares](lambda: Shares(memory_bytes // 2))
        self._look_ups = defaultdict[str, Shares](lambda: Shares(LOOK_UPS_AT_ONCE))
        self._timeout = core.policy.send_timeout.total_seconds()
        self._stale_after = core.policy.stale_claim.total_seconds()

    async def send(
        self, tenant: str, send: Send, claim_asked_at: float, wait_turn: WaitTurn | None = None
    ) -> tuple[Outcome, list[GatewayRecord]]:
        try:
            gateway = await self._gateways.get(send.attempt.place.gateway, _GATEWAY_AGE_SECONDS)
        except Unavailable:
            return NotCalled(), []
        # The loop's timers count whole milliseconds, and may fire before their time.
        while (left := send.may_begin_at - time.monotonic()) > 0:
            await asyncio.sleep(left)
        message, call = send.message, _Call(gateway, send, claim_asked_at, wait_turn)
        if message.sent_file is not None:
            outcome = await self._call_with_file(tenant, call, message.sent_file)
        else:
            outcome = await self._call(call)
        if isinstance(outcome, Unknown) and message.claimed_at and gateway.abilities.history:
            return outcome, await self._look_up(call, message.claimed_at)
        return outcome, []

    async def look_up_for_another(self, tenant: str, asked: LookUp) -> list[GatewayRecord]:
        """With too many under way it finds nothing, and a later look-up makes up for that."""
        place = asked.attempt.place
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(_WAIT_FOR_LOOK_UP_SECONDS):
                    await held.enter_async_context(self._look_ups[place.gateway].taken(tenant))
                    gateway = await self._gateways.get(place.gateway)
            except (TimeoutError, Unavailable):
                return []
            return await sent_after(self._core, gateway, place, asked.since)

    def _start_by(self, call: _Call) -> float:
        within = self._core.policy.start_within(has_file=call.send.message.has_file)
        return call.asked_at + within.total_seconds()

    async def _call(self, call: _Call, upload: FileToSend | None = None) -> Outcome:
        send, now, start_by = call.send, time.monotonic(), self._start_by(call)
        if now > start_by:
            return NotCalled()
        LATENESS.observe(now - send.may_begin_at + send.late_by)
        timeout = min(self._timeout, call.asked_at + self._stale_after * CALL_SHARE_OF_CLAIM - now)
        with span("gateway.send", send.message.traceparent, message=send.attempt.message_id):
            return await call.gateway.send(
                send.attempt.place.name,
                send.outgoing,
                upload=upload,
                start_by=start_by,
                timeout=timeout,
                wait_turn=call.wait_turn,
            )

    async def _call_with_file(self, tenant: str, call: _Call, file: SentFile) -> Outcome:
        message, seconds_left = call.send.message, self._start_by(call) - time.monotonic()
        upload = FileToSend(file.size, partial(self._read, tenant, message, file), file.sha256)
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(seconds_left):
                    # A part is in memory as it was read, as base64, and in the client's buffer.
                    size = 4 * min(file.size, UPLOAD_STEP)
                    for memory in (self._memory_of[call.send.attempt.place.gateway], self._memory):
                        await held.enter_async_context(memory.taken(tenant, size))
                await upload.read(0, 1)
            except TimeoutError:
                return NotCalled()
            except FileGone as error:
                if isinstance(cause := error.__cause__, BucketUnavailable):
                    log.warning("media_store_unavailable", tenant=tenant, reason=str(cause))
                # The file of a URL is fetched again, and its store may be back by then.
                is_deleted = cause is None and _upload_id(message) is not None
                return _FILE_GONE if is_deleted else NotCalled()
            return await self._call(call, upload)

    async def _read(
        self, tenant: str, message: Message, file: SentFile, start: int, size: int
    ) -> bytes:
        upload_id = _upload_id(message)
        file_id, digest = (upload_id, None) if upload_id else (download_id(message), file.sha256)
        try:
            part = await self._core.files.read(tenant, file_id, start, size, digest)
        except Unavailable as error:
            raise FileGone from error
        if part is None:
            raise FileGone
        return part

    async def _look_up(self, call: _Call, since: datetime) -> list[GatewayRecord]:
        send = call.send
        for pause in LOOK_UP_PAUSES:
            await asyncio.sleep(pause)
            history = await sent_after(self._core, call.gateway, send.attempt.place, since)
            if found := look_alikes(send.message, since, history, self._core.policy):
                return found
        return []


def _upload_id(message: Message) -> str | None:
    return message.media.upload_id if message.media else None
