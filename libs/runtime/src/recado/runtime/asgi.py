"""uvicorn as a part of a service, rather than as its owner."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, MutableMapping
from contextlib import asynccontextmanager
from typing import Any

import uvicorn

from recado.runtime.http_connections import GuardedProtocol

BACKLOG = 4096
# Longer than the 60 s of common load balancers, so that they never reuse a closing connection.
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


@asynccontextmanager
async def serve(app: App, host: str, port: int, caller_seconds: float) -> AsyncIterator[None]:
    class Protocol(GuardedProtocol):
        seconds = caller_seconds

    config = uvicorn.Config(
        app,
        interface="asgi3",
        http=Protocol,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    config.load()
    # Server.serve() would take over the signals, exit on a busy port and wake ten times a second.
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server(
        (host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::"
    ) as listener:
        await server.startup(sockets=[listener])
        clock = asyncio.create_task(_keep_date_header(server), name="http-date")
        try:
            yield
        finally:
            clock.cancel()
            await server.shutdown()


async def _keep_date_header(server: uvicorn.Server) -> None:
    while True:
        await server.on_tick(0)
        await asyncio.sleep(1)
