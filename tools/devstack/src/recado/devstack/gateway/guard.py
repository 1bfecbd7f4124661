"""What every route of either API shares: outages, cut connections and the list of calls."""

import time
from email.utils import formatdate

from aiohttp import web
from aiohttp.typedefs import Handler

from recado.devstack.gateway import wire
from recado.devstack.gateway.model import Call
from recado.devstack.gateway.wire import Silence
from recado.devstack.gateway.world import World

CALL = web.RequestKey("call", Call)
# This is set when the caller has had its answer but the gateway is still working on the call.
GOES_ON = web.RequestKey("goes_on", bool)


def guarded(world: World, handler: Handler) -> Handler:
    """A route with `send` and `instance` in its path is listed as a call."""

    async def handle(request: web.Request) -> web.StreamResponse:
        call = None
        if "send" in request.match_info:
            call = request[CALL] = Call(request.match_info["instance"], time.time())
        try:
            response = await (_be_down(world, request) if world.settings.down else handler(request))
        except Silence:
            if request.transport:
                request.transport.abort()
            return web.Response()
        else:
            if call:
                call.status = response.status
            response.headers["Date"] = formatdate(world.clock(), usegmt=True)
            return response
        finally:
            if call and not request.get(GOES_ON):
                call.ended_at = time.time()
                world.log(call)

    return handle


async def _be_down(world: World, request: web.Request) -> web.Response:
    down = world.settings.down
    if down in ("proxy", "not_found"):
        return wire.proxy_page(502 if down == "proxy" else 404)
    if down == "hang":
        await wire.caller_gone(request)
    raise Silence
