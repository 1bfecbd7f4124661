"""The one call that a claim allows, and the look-ups of a call whose outcome is unknown."""

import asyncio
import time
from contextlib import AsyncExitStack
from datetime import datetime
from functools import partial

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
from recado.gateways.evolution.client import Gateway
from recado.gateways.evolution.sending import UPLOAD_STEP
from recado.runtime.tracing import span
from recado.store import files
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts.history import sent_after
from recado.usecases.messages.sends import Send
from recado.usecases.messages.unanswered import LookUp
from recado.usecases.plumbing.core import Core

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
_FILE_GONE = Refused("Its file is no longer kept. Send it again as a new job.", "media_unavailable")


class GatewaySender:
    def __init__(self, core: Core, gateway: Gateway, memory: Shares) -> None:
        self._core = core
        self._gateway = gateway
        self._memory = memory
        self._look_ups = Shares(LOOK_UPS_AT_ONCE)
        self._timeout = core.policy.send_timeout.total_seconds()
        self._stale_after = core.policy.stale_claim.total_seconds()

    async def send(
        self, tenant: str, send: Send, claim_asked_at: float
    ) -> tuple[Outcome, list[GatewayRecord]]:
        """The claim is no older than `claim_asked_at`, which is when it was first asked for."""
        # The loop's timers count whole milliseconds, and may fire before their time.
        while (left := send.may_begin_at - time.monotonic()) > 0:
            await asyncio.sleep(left)
        message = send.message
        if message.sent_file is not None:
            outcome = await self._call_with_file(tenant, send, claim_asked_at, message.sent_file)
        else:
            outcome = await self._call(send, claim_asked_at)
        if isinstance(outcome, Unknown) and message.claimed_at is not None:
            return outcome, await self._look_up(send, message.claimed_at)
        return outcome, []

    async def look_up_for_another(self, tenant: str, asked: LookUp) -> list[GatewayRecord]:
        """With too many under way it finds nothing, and a later look-up makes up for that."""
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(_WAIT_FOR_LOOK_UP_SECONDS):
                    await held.enter_async_context(self._look_ups.taken(tenant))
            except TimeoutError:
                return []
            return await sent_after(self._core, self._gateway, asked.attempt.instance, asked.since)

    def _start_by(self, send: Send, claim_asked_at: float) -> float:
        within = self._core.policy.start_within(has_file=send.message.has_file)
        return claim_asked_at + within.total_seconds()

    async def _call(
        self, send: Send, claim_asked_at: float, upload: FileToSend | None = None
    ) -> Outcome:
        now, start_by = time.monotonic(), self._start_by(send, claim_asked_at)
        if now > start_by:
            return NotCalled()
        LATENESS.observe(now - send.may_begin_at + send.late_by)
        timeout = min(self._timeout, claim_asked_at + self._stale_after * CALL_SHARE_OF_CLAIM - now)
        attempt = send.attempt
        with span("gateway.send", send.message.traceparent, message=attempt.message_id):
            return await self._gateway.send(
                attempt.instance, send.outgoing, upload=upload, start_by=start_by, timeout=timeout
            )

    async def _call_with_file(
        self, tenant: str, send: Send, claim_asked_at: float, file: SentFile
    ) -> Outcome:
        seconds_left = self._start_by(send, claim_asked_at) - time.monotonic()
        upload = FileToSend(file.size, partial(self._read, tenant, send.message, file))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(seconds_left):
                    # A part is in memory as it was read, as base64, and in the client's buffer.
                    size = 4 * min(file.size, UPLOAD_STEP)
                    await held.enter_async_context(self._memory.taken(tenant, size))
                await upload.read(0, 1)
            except TimeoutError:
                return NotCalled()
            except FileGone as error:
                # The file of a URL is fetched again, and Postgres may be back by then.
                is_deleted = error.__cause__ is None and _upload_id(send.message) is not None
                return _FILE_GONE if is_deleted else NotCalled()
            return await self._call(send, claim_asked_at, upload)

    async def _read(
        self, tenant: str, message: Message, file: SentFile, start: int, size: int
    ) -> bytes:
        upload_id = _upload_id(message)
        file_id, digest = (upload_id, None) if upload_id else (download_id(message), file.sha256)
        try:
            part = await files.read(self._core.database, tenant, file_id, start, size, digest)
        except Unavailable as error:
            raise FileGone from error
        if part is None:
            raise FileGone
        return part

    async def _look_up(self, send: Send, since: datetime) -> list[GatewayRecord]:
        for pause in LOOK_UP_PAUSES:
            await asyncio.sleep(pause)
            history = await sent_after(self._core, self._gateway, send.attempt.instance, since)
            if found := look_alikes(send.message, since, history, self._core.policy):
                return found
        return []


def _upload_id(message: Message) -> str | None:
    return message.media.upload_id if message.media else None
