"""Serves an ASGI app with uvicorn for as long as a block of the service runs."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, MutableMapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn

from recado.runtime.http_connections import GuardedConnection, current_connection

BACKLOG = 4096
# Common load balancers keep a connection for 60 s, and must never reuse one that is closing.
KEEP_ALIVE_SECONDS = 75
DRAIN_SECONDS = 30

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]


async def respond(send: Send, status: int, content_type: str, body: bytes) -> None:
    headers = [(b"content-type", content_type.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def not_found(scope: Message, _receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        await respond(send, 404, "text/plain", b"Not found. Try /healthz, /readyz or /metrics.\n")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service handles the signals, because its probes must answer while it drains."""
        yield


@asynccontextmanager
async def serve(app: App, host: str, port: int, caller_seconds: float) -> AsyncIterator[None]:
    class Connection(GuardedConnection):
        seconds = caller_seconds

    async def guarded_app(scope: Message, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        finally:
            if scope["type"] == "http":
                current_connection.get().request_answered()

    config = uvicorn.Config(
        guarded_app,
        http=Connection,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = _Server(config)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # The socket is bound here, because uvicorn would end the process if the port is busy.
    with socket.create_server(
        (host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::"
    ) as listener:
        serving = asyncio.create_task(server.serve([listener]), name="http")
        try:
            yield
        finally:
            server.should_exit = True
            await serving
