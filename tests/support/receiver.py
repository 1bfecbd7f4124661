"""A host's webhook receiver on loopback. It verifies each delivery with `standardwebhooks`."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.inbox import includes
from tests.support.tenant import data
from tests.support.waiting import eventually

ENDPOINTS = "/webhook-endpoints"


@dataclass
class Call:
    headers: dict
    body: bytes
    at: float
    status: int | None = None

    @property
    def event(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        try:
            Webhook(secret).verify(self.body, self.headers)
        except WebhookVerificationError:
            return False
        return True


class Receiver:
    """`answer` is a status, "hang", or a function of the event that gives one of those."""

    def __init__(self):
        self.url = self.id = self.secret = None
        self.answer, self.after_hanging = 200, 503
        self.calls = []
        self.released = asyncio.Event()

    @property
    def path(self):
        return f"{ENDPOINTS}/{self.id}"

    async def register(self, tenant, **fields):
        made = data(await tenant.api.post(ENDPOINTS, json={"url": self.url, **fields}))
        self.id, self.secret = made["id"], made["secret"]
        return self

    async def handle(self, request):
        self.calls.append(call := Call(dict(request.headers), await request.read(), time.time()))
        answer = self.answer(call.event) if callable(self.answer) else self.answer
        if answer == "hang":
            await self.released.wait()
            answer = self.after_hanging
        call.status = answer if call.is_signed_with(self.secret) else 401
        return web.Response(status=call.status, headers={"Location": f"{self.url}/elsewhere"})

    def taken(self, type=None):
        """The events that it verified and answered with 200, repeats included."""
        events = [call.event for call in self.calls if call.status == 200]
        return [it for it in events if type in (None, it["type"])]

    async def takes(self, type, **fields):
        __tracebackhide__ = True

        async def check():
            found = [it for it in self.taken(type) if includes(it["data"], fields)]
            assert found, f"no {type} with {fields} among {self.taken()}"
            return found[0]

        return await eventually(check, timeout=40)

    async def takes_all(self, events):
        __tracebackhide__ = True

        async def check():
            missing = {it["id"] for it in events} - {it["id"] for it in self.taken()}
            assert not missing, f"{len(missing)} of {len(events)} events are missing"
            return True

        await eventually(check, timeout=60)


@asynccontextmanager
async def receiving():
    receiver = Receiver()
    runner = web.ServerRunner(web.Server(receiver.handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        receiver.url = f"http://127.0.0.1:{runner.addresses[0][1]}/hook"
        yield receiver
    finally:
        receiver.released.set()
        await runner.cleanup()
