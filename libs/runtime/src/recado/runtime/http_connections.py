"""Keeps a slow or silent caller from holding a connection and its memory."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEADER_BYTES = 64 * 1024
# After its first seconds, a body must keep coming at this rate.
LEAST_BYTES_PER_SECOND = 16 * 1024


class BodyTooSlow(Exception):
    pass


async def in_time(body: AsyncIterator[bytes], seconds: float) -> AsyncIterator[bytes]:
    """Raises `BodyTooSlow` for a body that goes silent for that long, or only trickles."""
    left = seconds
    while True:
        began = time.monotonic()
        try:
            async with asyncio.timeout(left):
                piece = await anext(body, None)
        except TimeoutError:
            raise BodyTooSlow("The request's body stopped coming, or came too slowly.") from None
        if not piece:
            return
        left = min(seconds, left - (time.monotonic() - began) + len(piece) / LEAST_BYTES_PER_SECOND)
        yield piece


class GuardedProtocol(HttpToolsProtocol):
    """uvicorn keeps headers of any length, and waits for ever for them or for a reader."""

    seconds: float
    _unfinished_bytes = 0
    _is_in_request = _is_answering = False
    _reading: asyncio.TimerHandle | None = None
    _writing: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._reading = self._deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_reading_deadline()
        if self._writing is not None:
            self._writing.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unfinished_bytes += len(data)
        self._is_in_request = True
        super().data_received(data)
        if self._unfinished_bytes > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over {MOST_HEADER_BYTES // 1024} KiB.")
        self._watch_reading()

    def on_message_begin(self) -> None:
        self._is_in_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._unfinished_bytes, self._is_answering = 0, True
        self._stop_reading_deadline()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_in_request = False
        self._stop_reading_deadline()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._is_answering = False
        super().on_response_complete()
        self._watch_reading()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._writing = self._deadline()

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._writing is not None:
            self._writing.cancel()

    def _watch_reading(self) -> None:
        """This covers headers, and the rest of a body that was answered without being read."""
        if self._is_in_request and not self._is_answering and self._reading is None:
            self._reading = self._deadline()

    def _stop_reading_deadline(self) -> None:
        if self._reading is not None:
            self._reading.cancel()
            self._reading = None

    def _deadline(self) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(self.seconds, self.transport.abort)
