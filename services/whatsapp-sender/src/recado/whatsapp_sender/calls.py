"""The one call that a claim allows, and the look-up after one whose outcome is unknown."""

import asyncio
import time
from datetime import datetime

from prometheus_client import Histogram

from recado.contracts.events import Media
from recado.contracts.limits import MIB
from recado.domain.gateway import NotCalled, Outcome, Refused, Sighting, Unknown
from recado.domain.outcomes import look_alikes
from recado.evolution.client import Gateway
from recado.runtime.tracing import span
from recado.store import uploads
from recado.store.database import Database, Unavailable
from recado.usecases.claims import Send
from recado.whatsapp_sender.settings import Settings

LATENESS = Histogram(
    "recado_lateness_seconds",
    "From when a message could first have left to its call.",
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600),
)
# A sender that has stalled for longer than this since its claim makes no call.
START_WITHIN_SECONDS = 5
START_UPLOAD_WITHIN_SECONDS = 30
# The gateway writes its history a moment after it sends.
LOOK_UP_PAUSES = (0, 0.2, 0.6)


class Calls:
    def __init__(self, database: Database, gateway: Gateway, settings: Settings) -> None:
        self._database = database
        self._gateway = gateway
        self._timeout = settings.send_timeout_seconds
        self._stale_after = settings.stale_claim_seconds
        self._upload_room = settings.sender_upload_mib * MIB

    async def make(self, tenant: str, send: Send, asked: float) -> tuple[Outcome, list[Sighting]]:
        """`asked` is when the claim was first asked for, so the claim is no older than that."""
        # The loop's timers count whole milliseconds, and may fire before their time.
        while (left := send.may_begin_at - time.monotonic()) > 0:
            await asyncio.sleep(left)
        message = send.message
        if message.media is not None and message.media.upload_id is not None:
            outcome = await self._upload(tenant, send, asked, message.media)
        else:
            outcome = await self._call(send, asked, START_WITHIN_SECONDS)
        if isinstance(outcome, Unknown) and message.claimed_at is not None:
            return outcome, await self._look_up(send, message.claimed_at)
        return outcome, []

    def _start_by(self, asked: float, within: float) -> float:
        return asked + min(within, self._stale_after / 2)

    async def _call(
        self, send: Send, asked: float, within: float, upload: bytes | None = None
    ) -> Outcome:
        now, start_by = time.monotonic(), self._start_by(asked, within)
        if now > start_by:
            return NotCalled()
        LATENESS.observe(now - send.may_begin_at + send.late_by)
        # The call must be over before another sender may give the claim up and send the next.
        timeout = min(self._timeout, asked + self._stale_after * 0.9 - now)
        attempt = send.attempt
        with span("gateway.send", send.message.traceparent, message=attempt.message_id):
            return await self._gateway.send(
                attempt.instance, send.outgoing, upload=upload, start_by=start_by, timeout=timeout
            )

    async def _upload(self, tenant: str, send: Send, asked: float, media: Media) -> Outcome:
        while self._upload_room < media.upload_size:
            if time.monotonic() > self._start_by(asked, START_UPLOAD_WITHIN_SECONDS):
                return NotCalled()
            await asyncio.sleep(0.1)
        self._upload_room -= media.upload_size
        try:
            content = await uploads.read(self._database, tenant, media.upload_id or "")
            if content is None:
                return Refused("Its file is no longer kept. Send it again as a new job.")
            return await self._call(send, asked, START_UPLOAD_WITHIN_SECONDS, content)
        except Unavailable:
            return NotCalled()
        finally:
            self._upload_room += media.upload_size

    async def _look_up(self, send: Send, since: datetime) -> list[Sighting]:
        for pause in LOOK_UP_PAUSES:
            await asyncio.sleep(pause)
            history = await self._gateway.sent_since(send.attempt.instance, since)
            if found := look_alikes(send.message, since, history):
                return found
        return []
