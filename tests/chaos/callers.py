"""recado's three kinds of caller, each as stubborn as a good client: REST, Kafka and sockets."""

import asyncio
import hmac
import json
import random
import time
import uuid
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import blake2b

import aiohttp
import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from tests.chaos.desks import APP_SECRET, BUSINESS, CLOUD_GATEWAY
from tests.chaos.history import Copy, Event, Frame, Post, Refusal, Room
from tests.support.files import PDF
from tests.support.topics import command

REQUESTS_PER_REPLICA = 48
# The refusals that the load can earn by racing a send, or when an outage outlasts a time it gave.
_EXPECTED = {"invalidDate", "notPending", "dateInPast", "leadTimeTooShort", "notConnected"}
# The reader of the feed notes this one itself.
_EXPECTED |= {"cursorExpired"}


@dataclass
class Answer:
    verdict: str
    at: float
    data: object = None
    code: str | None = None


def seconds(iso):
    return datetime.fromisoformat(iso).timestamp()


def copy_of(event):
    digest = blake2b(msgspec.json.encode(event, order="sorted"), digest_size=8).hexdigest()
    return Copy(event["id"], event["tenantid"], event["type"], seconds(event["time"]), digest)


def _ids_in(request):
    ids = [request[name] for name in ("id", "ticketId") if name in request]
    return ids + _ids_in(request["after"]) if "after" in request else ids


def _message_event(event):
    data = event["data"]
    until = data.get("scheduledAt") or data.get("retryAt") or data.get("until")
    until = until or data.get("mayLandUntil")
    return Event(
        event["type"],
        event["subject"],
        seconds(event["time"]),
        "previous" if data.get("awaitsPrevious") else data.get("reason") or data.get("errorCode"),
        until and seconds(until),
        data.get("body"),
        data.get("backlogEnd") is not None,
        data.get("claimedAt") and seconds(data["claimedAt"]),
        data.get("reference"),
    )


def _other_event(event):
    data = event["data"]
    number = (data.get("address") or "").partition("@")[0]
    id = data.get("campaignId") or data.get("ticketId") or data.get("accountId") or number
    return Event(event["type"], id or event["subject"], seconds(event["time"]), data.get("reason"))


class Rest:
    """Repeats a request, at any replica, until it gets a clear answer."""

    def __init__(self, stack, history):
        self._stack = stack
        self._history = history
        self._slots = {}

    async def __aenter__(self):
        # It outwaits a frozen replica, which might otherwise apply a request after a later one.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout()
        )
        return self

    async def __aexit__(self, *exception):
        await self._session.close()

    async def ask(self, desk, method, path, body=None, *, creates=False):
        headers = {"Authorization": f"Bearer {desk.token}"}
        if creates:
            headers["Idempotency-Key"] = uuid.uuid4().hex
        answer, was_unclear = await self._insist(
            "scheduler-api", method, f"/api/v1{path}", body, headers, desk.is_probe
        )
        if "data" in answer:
            return Answer("yes", time.time(), answer["data"])
        if answer["message"] not in _EXPECTED:
            ids = [*path.split("/"), *_ids_in(body or {})]
            detail = f"{method} {path}: {answer}"
            self._history.refusals.append(Refusal(answer["message"], ids, detail))
        verdict = "maybe" if was_unclear and not creates else "no"
        return Answer(verdict, time.time(), code=answer["message"])

    async def add_file(self, desk):
        """It is made before the first fault, so one try will do."""
        (form := aiohttp.FormData()).add_field("file", PDF, filename="invoice.pdf")
        url, headers = (
            f"{self._stack.api_url}/api/v1/media",
            {"Authorization": f"Bearer {desk.token}"},
        )
        async with self._session.post(url, data=form, headers=headers) as response:
            return (await response.json())["data"]["id"]

    async def forward_webhook(self, event):
        headers = {"x-recado-secret": self._stack.environment["RECADO_WEBHOOK_SECRET"]}
        return await self._forward("/webhooks/evolution", event, headers)

    async def forward_signed(self, number_id, message):
        value = {"metadata": {"phone_number_id": number_id}, "messages": [message]}
        entry = {"id": BUSINESS, "changes": [{"field": "messages", "value": value}]}
        event = {"object": "whatsapp_business_account", "entry": [entry]}
        digest = hmac.digest(APP_SECRET.encode(), json.dumps(event).encode(), "sha256")
        headers = {"X-Hub-Signature-256": f"sha256={digest.hex()}"}
        return await self._forward(f"/webhooks/cloud/{CLOUD_GATEWAY}", event, headers)

    async def _forward(self, path, event, headers):
        answer, _ = await self._insist("connection-monitor", "POST", path, event, headers)
        if "statusCode" in answer:
            self._history.surprises.append(f"POST {path}: {answer}")
        return Answer("yes", time.time())

    async def _insist(self, service, method, path, body, headers, is_probe=False):
        pause, was_unclear = 0.1, False
        while True:
            url = random.choice(self._stack.replicas[service]).url
            # A probe that queued here behind the load would time this caller, and not recado.
            slots = self._slots.setdefault((url, is_probe), asyncio.Semaphore(REQUESTS_PER_REPLICA))
            with suppress(aiohttp.ClientError):
                async with slots:
                    asked = time.time()
                    request = self._session.request(method, url + path, json=body, headers=headers)
                    async with request as response:
                        content = await response.read()
                if response.status < 500:
                    return json.loads(content or "{}"), was_unclear
                if response.status != 503 or "Retry-After" not in response.headers:
                    self._history.surprises.append(f"{method} {path}: {response.status} {content}")
                elif service == "scheduler-api":
                    self._history.unavailable.append((asked, time.time()))
            was_unclear = True
            await asyncio.sleep(pause * random.uniform(1, 2))
            pause = min(pause * 2, 1.5)


class Topics:
    """Publishes commands, and reads their answers and everything else from the events topic."""

    def __init__(self, stack, history):
        self._stack = stack
        self._history = history
        self._waiting = {}
        self._ids = {}
        self._cleanup = AsyncExitStack()

    async def __aenter__(self):
        enter, prefix = self._cleanup.enter_async_context, self._stack.topic_prefix
        options = {"bootstrap_servers": self._stack.kafka_servers, "retry_backoff_ms": 300}
        self._producer = await enter(AIOKafkaProducer(acks="all", linger_ms=20, **options))
        topics = (f"{prefix}events", f"{prefix}dead-letters")
        consumer = await enter(AIOKafkaConsumer(*topics, auto_offset_reset="earliest", **options))
        self._cleanup.callback(asyncio.create_task(self._read(consumer)).cancel)
        return self

    async def __aexit__(self, *exception):
        await self._cleanup.aclose()

    async def ask(self, desk, type, data, *, copies=1):
        """Publishes a command, and waits for the first event that it causes."""
        envelope = command(desk.tenant, type, {"userId": desk.name, **data})
        answer = self._waiting[envelope["id"]] = asyncio.get_running_loop().create_future()
        self._ids[envelope["id"]] = _ids_in(data)
        topic, value = f"{self._stack.topic_prefix}commands", json.dumps(envelope).encode()
        while copies:
            try:
                await self._producer.send_and_wait(topic, value, key=desk.name.encode())
                copies -= 1
            except KafkaError:
                await asyncio.sleep(0.5)
        return await answer

    async def _read(self, consumer):
        while True:
            with suppress(KafkaError):
                for partition, records in (await consumer.getmany(timeout_ms=1000)).items():
                    for record in records:
                        if partition.topic.endswith("dead-letters"):
                            self._history.surprises.append(f"dead letter: {record.headers}")
                        else:
                            self._take(json.loads(record.value))
            await asyncio.sleep(0.02)

    def _take(self, event):
        if event["id"] in self._history.topic:
            return
        self._history.topic[event["id"]] = copy_of(event)
        type, data = event["type"], event["data"]
        if type == "TicketMessageCreated":
            text, at = data["message"]["body"], seconds(data["message"]["createdAt"])
            self._history.posts.append(Post(text, at, data.get("reference")))
        elif "origin" in data:
            self._history.events.append(_message_event(event))
        else:
            self._history.changes.append(_other_event(event))
        refused = type == "CommandRejected"
        if refused and data["message"] not in _EXPECTED:
            ids = self._ids[data["commandId"]]
            self._history.refusals.append(Refusal(data["message"], ids, f"CommandRejected: {data}"))
        if (answer := self._waiting.pop(event.get("causationid"), None)) and not answer.done():
            answer.set_result(Answer("no" if refused else "yes", time.time()))


class Socket:
    """Follows one room from its first frame, moving to any replica when it is cut off."""

    def __init__(self, stack, desk, history):
        self._stack = stack
        self._token = desk.token
        self.room = history.rooms[desk.name] = Room()

    @property
    def last(self):
        return self.room.frames[-1].seq if self.room.frames else 0

    async def follow(self):
        while True:
            with suppress(OSError, WebSocketException):
                async with self._connect(ping_interval=2, ping_timeout=3) as socket:
                    await socket.send(json.dumps({"token": self._token, "after": self.last}))
                    async for text in socket:
                        self._take(json.loads(text))
            await asyncio.sleep(0.3)

    async def ask_for_latest(self):
        async with self._connect() as socket:
            await socket.send(json.dumps({"token": self._token}))
            self.room.latest = json.loads(await socket.recv())["seq"]

    def _connect(self, **options):
        address = random.choice(self._stack.replicas["notifier"]).address
        return connect(f"ws://{address}/ws", proxy=None, close_timeout=1, **options)

    def _take(self, frame):
        name, data = frame["event"], frame.get("data", {})
        if name == "resync":
            self.room.frames.append(Frame(frame["seq"], resynced=time.time()))
        elif name != "ready":
            status = data.get("status") or name.removeprefix("scheduled_message_")
            self.room.frames.append(Frame(frame["seq"], data.get("id"), status))
