"""The faults that strike a send in the same way on either API."""

import asyncio
from contextlib import suppress

from aiohttp import web

from recado.devstack.gateway import wire
from recado.devstack.gateway.model import Fault
from recado.devstack.gateway.wire import Silence

CLOUD_ONLY = ("cloud_error", "held")
# With these, the caller has its answer before the gateway starts on the send.
UNWATCHED = ("cut", "proxy_gives_up")
_ALWAYS_TAKEN = {"slow", "late", "database_error", "empty", "error_receipt", "lost"}


def is_taken(fault: Fault | None) -> bool:
    """Whether the message gets an id, despite the fault."""
    if fault is None or fault.kind in _ALWAYS_TAKEN:
        return True
    return fault.sent and fault.kind != "server_error"


async def spoil(request: web.Request, fault: Fault, usual: web.Response) -> web.Response:
    match fault.kind:
        case "hang":
            await wire.caller_gone(request)
            raise Silence
        case "reset" | "cut":
            raise Silence
        case "proxy" | "proxy_gives_up":
            return wire.proxy_page(fault.status)
        case "answer":
            return wire.answer(fault.body, fault.status)
        case "empty":
            return web.Response(status=usual.status)
        case "late":
            with suppress(TimeoutError):
                await asyncio.wait_for(wire.caller_gone(request), fault.seconds)
    return usual
