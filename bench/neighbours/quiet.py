"""The quiet tenant. It is a process of its own, so that the noisy callers cannot delay its clock.

It reads a pickled plan, prints a line once it is warm, and goes on until its input closes. Then it
prints its timings as JSON.
"""

import asyncio
import gc
import json
import math
import pickle
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any

import aiohttp
import uvloop

from recado.runtime.kafka import KafkaUnavailable, Publisher
from recado.runtime.settings import KafkaSettings

POSTS_PER_SECOND = 40
EXTRAS_PER_SECOND = 5
LEAD_SECONDS = 1
WARM_UP_SECONDS = 1.2
# How long after the noise an answer or an arrival may still come.
GRACE_SECONDS = 10
NUMBER = "+5511980000000"
LATER = "2100-01-01T00:00:00Z"


@dataclass(frozen=True)
class Plan:
    api_url: str
    gateway_url: str
    notifier_url: str
    kafka_servers: str
    commands_topic: str
    tenant: str
    # The jobs go round these accounts' tokens.
    tokens: list[str]
    # The extra is done on another account, so that no job waits behind it.
    extra: str | None
    extra_owner: str
    extra_token: str
    # The Kafka keys to publish with, by the name of their timing.
    keys: dict[str, bytes]


class Quiet:
    def __init__(self, plan: Plan, http: aiohttp.ClientSession) -> None:
        self._plan = plan
        self._http = http
        self._serials = count()
        self._under_way: set[asyncio.Future[object]] = set()
        self._failures: Counter[str] = Counter()
        # Each is the name of a timing, when it began and when it ended.
        self._spans: list[tuple[str, float, float]] = []
        # A label is the text of a message, or the id of a job whose frame is awaited.
        self._awaited: dict[str, tuple[str, float]] = {}
        self._arrived: dict[str, float] = {}

    async def run(self) -> dict[str, Any]:
        async with AsyncExitStack() as opened:
            beats = [(POSTS_PER_SECOND, self._job)]
            beats += [(EXTRAS_PER_SECOND, extra) for extra in await self._extras(opened)]
            drivers = [asyncio.create_task(self._drive(*beat)) for beat in beats]
            await asyncio.sleep(WARM_UP_SECONDS)
            began = time.time()
            print("warm", flush=True)
            await asyncio.to_thread(sys.stdin.buffer.read)
            ended = time.time()
            for driver in drivers:
                driver.cancel()
            await self._wait_for_stragglers()
        for label, (name, since) in self._awaited.items():
            self._spans.append((name, since, self._arrived.get(label, math.inf)))
            if label not in self._arrived:
                self._failures["never arrived"] += 1
        timings: dict[str, list[float]] = {}
        for name, since, until in self._spans:
            if began <= since <= ended:
                timings.setdefault(name, []).append(1000 * (until - since))
        return {"milliseconds": timings, "failures": self._failures}

    async def _drive(self, per_second: int, act: Callable[[], Awaitable[object]]) -> None:
        """It never waits for an answer, or a stall would hide the requests that it delays."""
        began = time.monotonic()
        for beat in count():
            await asyncio.sleep(began + beat / per_second - time.monotonic())
            self._under_way.add(asyncio.ensure_future(act()))

    async def _wait_for_stragglers(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        _, unanswered = await asyncio.wait(self._under_way, timeout=GRACE_SECONDS)
        for task in unanswered:
            task.cancel()
            self._failures["unanswered"] += 1
        for result in await asyncio.gather(*self._under_way, return_exceptions=True):
            if isinstance(result, Exception):
                raise result
        deadline = max(deadline, time.monotonic() + 2 * LEAD_SECONDS)
        while self._awaited.keys() - self._arrived.keys() and time.monotonic() < deadline:
            await asyncio.sleep(0.25)
            texts = (await self._ask_gateway("arrivals"))["arrivals"]
            self._arrived |= {text: at for at, text in texts + await self._ask_gateway("captions")}

    async def _ask_gateway(self, path: str) -> Any:
        async with self._http.post(f"{self._plan.gateway_url}/bench/{path}") as answer:
            return await answer.json()

    async def _request(self, name: str | None, token: str, line: str, **request: Any) -> Any:
        """Gives the answer's data, or None after a failure. With a name, it is timed."""
        method, path = line.split()
        url, headers = f"{self._plan.api_url}/api/v1{path}", {"Authorization": f"Bearer {token}"}
        began, ended = time.time(), math.inf
        try:
            async with self._http.request(method, url, headers=headers, **request) as answer:
                body = await answer.read()
            ended = time.time()
        except aiohttp.ClientError:
            self._failures["closed"] += 1
            return None
        finally:
            if name:
                self._spans.append((name, began, ended))
        if answer.status >= 300:
            self._failures[str(answer.status)] += 1
            return None
        return json.loads(body)["data"]

    def _label(self) -> str:
        return f"{self._plan.tenant} {next(self._serials)}"

    async def _job(self) -> None:
        label, due, tokens = self._label(), time.time() + LEAD_SECONDS, self._plan.tokens
        send_at = datetime.fromtimestamp(due, UTC).isoformat()
        job = {"number": NUMBER, "message": label, "send_at": send_at}
        tokens.append(token := tokens.pop(0))
        if await self._request("POST", token, "POST /whatsapp/send-message", json=job):
            self._awaited[label] = ("lateness", due)

    async def _extras(self, opened: AsyncExitStack) -> list[Callable[[], Awaitable[object]]]:
        plan = self._plan
        match plan.extra:
            case "read":
                return [partial(self._request, "GET", plan.extra_token, "GET /settings")]
            case "campaign":
                return [self._campaign]
            case "image":
                return [self._image]
            case "frame":
                socket = await opened.enter_async_context(self._http.ws_connect(plan.notifier_url))
                await socket.send_json({"token": plan.extra_token})
                await socket.receive()
                opened.callback(asyncio.create_task(self._listen(socket)).cancel)
                return [self._frame]
            case "command":
                publisher = Publisher(KafkaSettings(kafka_servers=plan.kafka_servers))
                await opened.enter_async_context(publisher)
                return [partial(self._command, publisher, *it) for it in plan.keys.items()]
        return []

    async def _campaign(self) -> None:
        form = aiohttp.FormData({"name": "Quiet", "message": "Hello", "send_at": LATER})
        form.add_field("allow_repeats", "true")
        form.add_field("file", f"Phone\n{NUMBER}\n".encode(), filename="list.csv")
        token = self._plan.extra_token
        await self._request("one-row campaign", token, "POST /whatsapp/campaigns", data=form)

    async def _image(self) -> None:
        label, began, token = self._label(), time.time(), self._plan.extra_token
        job = {"number": NUMBER, "media": "/9j/", "media_type": "image", "caption": label}
        if await self._request(None, token, "POST /whatsapp/send-media", json=job):
            self._awaited[label] = ("image to the gateway", began)

    async def _frame(self) -> None:
        began, token = time.time(), self._plan.extra_token
        job = {"number": NUMBER, "message": "Hello", "send_at": LATER}
        if made := await self._request(None, token, "POST /whatsapp/send-message", json=job):
            self._awaited[made["id"]] = ("POST to its frame", began)

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        with suppress(aiohttp.ClientError):
            async for message in socket:
                frame = message.json() if message.type is aiohttp.WSMsgType.TEXT else {}
                if frame.get("event") == "whatsapp_job_updated":
                    self._arrived.setdefault(frame["data"]["id"], time.time())
        self._failures["socket closed"] += 1

    async def _command(self, publisher: Publisher, name: str, key: bytes) -> None:
        plan, label, began = self._plan, self._label(), time.time()
        envelope = {"specversion": "1.0", "id": label, "source": "bench", "type": "EnqueueMessage"}
        data = {"userId": plan.extra_owner, "number": NUMBER, "message": label}
        value = json.dumps({**envelope, "tenantid": plan.tenant, "data": data}).encode()
        try:
            await publisher.publish(plan.commands_topic, [(key, value)], timeout=GRACE_SECONDS)
        except KafkaUnavailable:
            self._failures["unpublished"] += 1
        else:
            self._awaited[label] = (name, began)


async def main(plan: Plan) -> None:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        print(json.dumps(await Quiet(plan, http).run()), flush=True)


if __name__ == "__main__":
    gc.disable()  # A pause of this process would count against recado.
    uvloop.run(main(pickle.load(sys.stdin.buffer)))
