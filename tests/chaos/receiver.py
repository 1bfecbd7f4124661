"""A host's webhook receiver on loopback, which hangs, fails and goes away."""

import asyncio
import json
import socket
import struct
import time
from collections import Counter
from itertools import cycle
from random import Random

from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from tests.chaos.callers import copy_of
from tests.chaos.history import AWAY, FAILED, HUNG, RESET, TAKEN, Delivery

HOST = "127.0.0.1"
# recado waits 15 s for an answer.
HANG_SECONDS = 16
# Between spells, a call now and then goes wrong by itself.
USUAL_ANSWERS = {TAKEN: 96.7, FAILED: 2, RESET: 1, HUNG: 0.3}
# Each failure doubles an event's wait, and the run's end waits for the longest.
SPOILED_CALLS_PER_EVENT = 2


class Receiver:
    """It takes every call until it is told to `misbehave`."""

    def __init__(self, rng):
        self._rng, self._answers_rng = rng, Random(rng.random())
        self._answers = {TAKEN: 1}
        self._calls = Counter()
        self._served = asyncio.get_running_loop().create_future()

    async def __aenter__(self):
        # This socket never listens. It keeps the port from other programs while the host is away.
        self._holder = socket.socket()
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._holder.bind((HOST, 0))
        self._port = self._holder.getsockname()[1]
        self.url = f"http://{HOST}:{self._port}/hook"
        self._server = web.Server(self._handle, access_log=None)
        await self._listen()
        return self

    async def __aexit__(self, *exception):
        self._listener.close()
        await self._server.shutdown(0.1)
        self._holder.close()

    def serve(self, endpoint, secret):
        self._served.set_result((endpoint, Webhook(secret)))

    async def misbehave(self, until):
        """Goes through a spell of each kind in turn, until that event is set."""

        async def wait(least, most):
            stop = asyncio.create_task(until.wait())
            await asyncio.wait([stop], timeout=self._rng.uniform(least, most))
            stop.cancel()

        endpoint, _ = await self._served
        for spell in cycle(self._rng.sample((HUNG, FAILED, RESET, AWAY), 4)):
            self._answers = USUAL_ANSWERS
            await wait(2, 10)
            if until.is_set():
                break
            self._answers = {spell: 1}
            if spell == AWAY:
                endpoint.absences += 1
                self._listener.close()
                await wait(2, 8)
                await self._listen()
            else:
                await wait(1, 4)
        self._answers = {TAKEN: 1}

    async def _listen(self):
        loop = asyncio.get_running_loop()
        self._listener = await loop.create_server(self._server, HOST, self._port, reuse_port=True)

    async def _handle(self, request):
        try:
            body = await request.read()
        except ConnectionError:  # Its notifier was killed.
            return web.Response(status=400)
        endpoint, webhook = await self._served
        event = json.loads(body)
        answer = self._choose(event["id"])
        is_signed = _is_signed(webhook, body, dict(request.headers), event["id"])
        endpoint.deliveries.append(Delivery(copy_of(event), time.time(), answer, is_signed))
        if answer == TAKEN:
            return web.Response(status=self._answers_rng.choice((200, 202, 204)))
        if answer == HUNG:
            await asyncio.sleep(HANG_SECONDS)
        elif answer == RESET and request.transport:
            _reset(request.transport)
        return web.Response(status=self._answers_rng.choice((500, 502, 503)))

    def _choose(self, id):
        if AWAY in self._answers:
            return RESET  # It came over a connection that was kept open.
        self._calls[id] += 1
        if self._calls[id] > SPOILED_CALLS_PER_EVENT:
            return TAKEN
        return self._answers_rng.choices(list(self._answers), list(self._answers.values()))[0]


def _is_signed(webhook, body, headers, id):
    try:
        webhook.verify(body, headers, json_parse=False)
    except WebhookVerificationError:
        return False
    return headers.get("webhook-id") == id


def _reset(transport):
    """Without a linger of 0, the caller would see an orderly close."""
    linger = struct.pack("ii", 1, 0)
    transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    transport.abort()
