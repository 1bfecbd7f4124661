"""A tenant of a test's own, driven through the public interfaces only."""

import itertools
import json
import uuid
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx
from aiokafka import AIOKafkaProducer

from recado.runtime.auth import TENANT_PERMISSIONS
from tests.support.sockets import listen
from tests.support.topics import command, read_events

NOT_SUPERVISING = tuple(it for it in TENANT_PERMISSIONS if it != "MESSAGE_SUPERVISE")
_serials = itertools.count(1)


def fresh_number():
    """A Brazilian mobile number, in digits, that no other test of this run has."""
    return f"551198{next(_serials):07d}"


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def after(previous, seconds):
    return {"id": previous.get("id") or previous["_id"], "seconds": seconds}


def data(answer):
    """The `data` of an answer that must be a success."""
    __tracebackhide__ = True
    request = answer.request
    assert answer.is_success, f"{request.method} {request.url.path}: {answer.text}"
    return answer.json()["data"]


def refusal(answer):
    """The status and code of an answer that must be an error, such as `(404, "notPending")`."""
    __tracebackhide__ = True
    assert answer.is_error, answer.text
    return answer.status_code, answer.json()["message"]


@dataclass(frozen=True)
class Account:
    id: str
    instance: str
    owner: str


@dataclass(frozen=True)
class Ticket:
    id: str
    number: str | None


class Tenant:
    """`api` is the client of the user "agent", who has every permission."""

    def __init__(self, stack, id=None):
        self.id = id or f"tenant-{uuid.uuid4().hex[:12]}"
        self.stack = stack
        self._cleanup = AsyncExitStack()
        self._producer = None
        self.api = self.client()

    async def aclose(self):
        await self._cleanup.aclose()

    async def unbind_accounts(self):
        """A shared stack checks each account every second, which would slow all later tests."""
        api = self.client()
        listed = await api.get("/whatsapp/accounts", params={"all": True, "limit": 100})
        for account in data(listed)["results"]:
            await api.delete(f"/whatsapp/accounts/{quote(account['id'], safe='')}")

    def token(self, user="agent", permissions=TENANT_PERMISSIONS, **options):
        return self.stack.token(self.id, user, permissions, **options)

    def client(self, user="agent", permissions=TENANT_PERMISSIONS, *, replica=0, **token_options):
        """An httpx client whose paths begin after /api/v1."""
        client = httpx.AsyncClient(
            base_url=f"{self.stack.service('scheduler-api', replica).url}/api/v1",
            headers={"Authorization": f"Bearer {self.token(user, permissions, **token_options)}"},
            timeout=30,
            trust_env=False,
            verify=False,  # It speaks plain HTTP, and loading certificates would slow every test.
        )
        self._cleanup.push_async_callback(client.aclose)
        return client

    async def configure(self, **settings):
        return data(await self.api.patch("/settings", json=settings))

    async def account(self, id="main", *, owner="agent", **settings):
        """An account on an instance of its own, with no gap unless `settings` give one."""
        account = Account(id, f"instance-{uuid.uuid4().hex[:12]}", owner)
        binding = {"instance": account.instance, "ownerUserId": owner}
        data(await self.api.put(f"/whatsapp/accounts/{id}", json=binding))
        settings = {"whatsapp_delay_min": 0, "whatsapp_delay_max": 0, **settings}
        path, params = "/whatsapp/settings", {"account_id": id}
        data(await self.client(owner).patch(path, params=params, json=settings))
        return account

    async def ticket(self, account=None, *, id=None, number=None, **fields):
        """A WhatsApp ticket on `account`, or a plain one."""
        id = id or f"ticket-{next(_serials)}"
        body = {"contactId": f"contact-of-{id}", **fields}
        if account:
            body |= {"accountId": account.id, "number": number or fresh_number()}
        data(await self.api.put(f"/tickets/{id}", json=body))
        return Ticket(id, body.get("number"))

    async def schedule(self, ticket, body="Hello", *, after=0.5, client=None, **fields):
        """Schedule a chat `after` seconds from now, and return its record."""
        request = {"ticketId": ticket.id, "body": body, "messageType": "chat"}
        request |= {"scheduledAt": in_seconds(after), **fields}
        return data(await (client or self.api).post("/scheduled-messages/create", json=request))

    async def follow(self, ticket, previous, seconds, body="Hello", **fields):
        """Schedule a chat so long after the sending of a job or a scheduled message."""
        request = {"ticketId": ticket.id, "body": body, "after": after(previous, seconds), **fields}
        return data(await self.api.post("/scheduled-messages/create", json=request))

    async def enqueue(self, message="Hello", *, number=None, client=None, **fields):
        """Put a text on the caller's queue, and return the job."""
        request = {"number": number or fresh_number(), "message": message, **fields}
        return data(await (client or self.api).post("/whatsapp/send-message", json=request))

    async def listen(self, user="agent", *, after=None, replica=0):
        url = f"ws://{self.stack.service('notifier', replica).address}/ws"
        return await self._cleanup.enter_async_context(listen(url, self.token(user), after))

    async def events(self):
        """A reader of this tenant's events, from now on."""
        return await self._cleanup.enter_async_context(read_events(self.stack, self.id))

    async def command(self, type, data, *, key=None, **envelope):
        """Publish a command, in order with this tenant's others, and return its id."""
        event = command(self.id, type, data, **envelope)
        await self.publish(json.dumps(event).encode(), key=(key or self.id).encode())
        return event["id"]

    async def publish(self, value, **record):
        """Put any bytes on the commands topic, and return where they were put."""
        if self._producer is None:
            self._producer = await self._cleanup.enter_async_context(
                AIOKafkaProducer(
                    bootstrap_servers=self.stack.kafka_servers, enable_idempotence=True
                )
            )
        topic = f"{self.stack.topic_prefix}commands"
        return await self._producer.send_and_wait(topic, value, **record)
