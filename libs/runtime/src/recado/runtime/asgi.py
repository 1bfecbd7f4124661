"""Serves an ASGI app with uvicorn for as long as a block of the service runs."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from recado.runtime.http_connections import GuardedConnection, current_connection

BACKLOG = 4096
# Common load balancers keep a connection for 60 s, and must never reuse one that is closing.
KEEP_ALIVE_SECONDS = 75
DRAIN_SECONDS = 30


async def respond(send: Send, status: int, content_type: str, body: bytes) -> None:
    headers = [(b"content-type", content_type.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def not_found(_scope: Scope, _receive: Receive, send: Send) -> None:
    await respond(send, 404, "text/plain", b"Not found. Try /healthz, /readyz or /metrics.\n")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service handles the signals, because its probes must answer while it drains."""
        yield


@asynccontextmanager
async def serve(app: ASGIApp, host: str, port: int, caller_seconds: float) -> AsyncIterator[None]:
    class Connection(GuardedConnection):
        seconds = caller_seconds

    async def guarded_app(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        finally:
            current_connection.get().request_answered()

    config = uvicorn.Config(
        guarded_app,
        http=Connection,
        # Without websockets and lifespan events, the app gets only HTTP requests.
        ws="none",
        lifespan="off",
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
