"""A business account at the simulated Cloud API, and stand-ins for answers that it never gives."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from recado.gateways.cloud.client import Cloud

BUSINESS, TOKEN, SECRET = "900", "EAAG-token", "app-secret"
ANA = "5511987654321"
PHONE = f"{ANA}@s.whatsapp.net"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
OPUS = b"OggS" + bytes(24) + b"OpusHead" + bytes(100)
IMAGE = {"form": "image", "upload": PNG}


@asynccontextmanager
async def cloud_at(simulator, control):
    """Its numbers have the ids "shop" and "other", and Ana's window is open at both."""
    numbers = ["shop", "other"]
    await control.cloud_business(BUSINESS, access_token=TOKEN, app_secret=SECRET, numbers=numbers)
    for number in numbers:
        await control.open_window(number, ANA)
    async with Cloud(simulator.cloud_url, TOKEN, SECRET, BUSINESS) as client:
        yield client


@asynccontextmanager
async def served(handle):
    """The address of a Graph API that is `handle`."""
    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v25.0"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def cloud_served_by(handle):
    async with served(handle) as url, Cloud(url, TOKEN, SECRET, BUSINESS) as client:
        yield client


def graph_error(code, status=400, **more):
    error = {"code": code, "message": f"Cannot write to {ANA} with {TOKEN}", **more}
    return web.json_response({"error": error}, status=status)


def accepted():
    return web.json_response({"messages": [{"id": "wamid.A"}]})


class SignedHook:
    """Takes a business account's webhooks as a service would."""

    def __init__(self, events):
        self._events = events
        self._queue = asyncio.Queue()
        self.posts = 0

    async def handle(self, request):
        if request.method == "GET":
            challenge = self._events.challenge(request.query, "verify")
            return web.Response(text=challenge, status=403 if challenge is None else 200)
        body = await request.read()
        if not self._events.is_signed(body, request.headers[self._events.signature_header]):
            return web.Response(status=401)
        self.posts += 1
        for event in self._events.read(body):
            self._queue.put_nowait(event)
        return web.Response()

    async def next_event(self):
        return await asyncio.wait_for(self._queue.get(), 10)

    async def next(self):
        while (report := (await self.next_event()).report) is None:
            pass
        return report


@asynccontextmanager
async def signed_hook(gateway, control):
    hook = SignedHook(gateway.events)
    async with RawTestServer(hook.handle, host="127.0.0.1") as server:
        url = str(server.make_url("/"))
        await control.cloud_business(BUSINESS, webhook_url=url, verify_token="verify")
        yield hook
