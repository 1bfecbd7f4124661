"""Keeps a slow or silent caller from holding a connection and its memory."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import httptools
from uvicorn.protocols.http.auto import AutoHTTPProtocol

MOST_HEADER_BYTES = 64 * 1024
# After its first seconds, a body must keep coming at this rate.
LEAST_BYTES_PER_SECOND = 16 * 1024
_HEADERS_TOO_LARGE = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain; charset=utf-8\r\n"
    b"content-length: 28\r\nconnection: close\r\n\r\nThe headers are over 64 KiB."
)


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
        # Waiting uses up the time that is left, and each piece earns some of it back.
        left = min(seconds, left - (time.monotonic() - began) + len(piece) / LEAST_BYTES_PER_SECOND)
        yield piece


class GuardedConnection(asyncio.Protocol):
    """Stands between the socket and uvicorn, and passes everything on.

    uvicorn has no option that limits the time for headers, or for reading an answer, and its fast
    parser keeps headers of any length. A second parser tells this class where a request stands.
    """

    seconds: float

    def __init__(self, **uvicorn_arguments: Any) -> None:
        self._uvicorn = AutoHTTPProtocol(**uvicorn_arguments)
        self._parser = httptools.HttpRequestParser(self)
        self._header_bytes = 0
        self._is_receiving = True
        self._unanswered = 0
        self._read_deadline: asyncio.TimerHandle | None = None
        self._write_deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._uvicorn.connection_made(transport)
        self._watch_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        for deadline in filter(None, (self._read_deadline, self._write_deadline)):
            deadline.cancel()
        del self._parser  # It refers back to this object, which would keep both in memory.
        self._uvicorn.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        self._is_receiving = True
        with suppress(httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._parser.feed_data(data)  # uvicorn meets the same errors, and answers them.
        current_connection.set(self)  # The request's task, which uvicorn starts next, inherits it.
        self._uvicorn.data_received(data)
        if self._header_bytes > MOST_HEADER_BYTES and not self._transport.is_closing():
            self._transport.write(_HEADERS_TOO_LARGE)
            self._transport.close()
        self._watch_reading()

    def pause_writing(self) -> None:
        self._uvicorn.pause_writing()
        self._write_deadline = self._deadline()

    def resume_writing(self) -> None:
        self._uvicorn.resume_writing()
        if self._write_deadline is not None:
            self._write_deadline.cancel()

    def request_answered(self) -> None:
        self._unanswered -= 1
        self._watch_reading()

    # The parser calls these four.
    def on_message_begin(self) -> None:
        self._is_receiving = True

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        self._unanswered += 1

    def on_body(self, _body: bytes) -> None:
        self._header_bytes = 0  # What follows the last piece of a body is its trailing headers.

    def on_message_complete(self) -> None:
        self._is_receiving = False

    def _watch_reading(self) -> None:
        """Time the headers, and the rest of a body that was answered without being read.

        While the app has the request, `in_time` watches its body. Between requests, uvicorn's
        keep-alive timeout applies.
        """
        if self._is_receiving and not self._unanswered and not self._transport.is_closing():
            self._read_deadline = self._read_deadline or self._deadline()
        elif self._read_deadline is not None:
            self._read_deadline.cancel()
            self._read_deadline = None

    def _deadline(self) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(self.seconds, self._transport.abort)


current_connection = ContextVar[GuardedConnection]("current_connection")
