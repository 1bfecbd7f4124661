"""Everything the simulated gateway remembers."""

import asyncio
import base64
import secrets
import time
import uuid
from collections import deque
from collections.abc import Callable, Collection, Coroutine
from dataclasses import dataclass, field
from typing import Any

from recado.devstack.gateway.addresses import Directory
from recado.devstack.gateway.model import Call, Fault, Integration, Reply, Settings, State

Json = dict[str, Any]

OWN_JID = "5511911112222@s.whatsapp.net"
_SHOWN_STATES = {"stale_open": "open", "never_connected": "close", "missing": None}


def new_message_id(prefix: str) -> str:
    return prefix + secrets.token_hex(9).upper()


@dataclass
class Offer:
    """A run of QR codes that waits for a phone."""

    pairing_code: str | None
    seconds_each: float
    missing_polls: int
    began: float = field(default_factory=time.monotonic)
    reference: str = field(default_factory=lambda: secrets.token_urlsafe(24))


@dataclass
class Instance:
    """An Evolution instance or, if it has a business account, a Cloud API number."""

    name: str
    state: State = "open"
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    integration: Integration = "WHATSAPP-BAILEYS"
    history: bool = True
    history_fails: bool = False
    history_queries: int = 0
    loses_webhooks: bool = False
    logged_out: bool = False
    webhook: Json | None = None
    # These are the gateway's history rows, by message id.
    rows: dict[str, Json] = field(default_factory=dict)
    # This maps a sent message's id to its recipient's JID.
    sent_to: dict[str, str] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    received: int = 0
    # Inbound messages wait here while the instance is offline.
    held: deque[Callable[[], object]] = field(default_factory=deque)
    next_state: asyncio.TimerHandle | None = None
    offer: Offer | None = None
    business_account_id: str | None = None

    @property
    def shown_state(self) -> str | None:
        if self.integration != "WHATSAPP-BAILEYS":
            return "open"
        return _SHOWN_STATES.get(self.state, self.state)

    def deliver_held(self) -> None:
        while self.held and self.state == "open":
            self.held.popleft()()

    def record(self, key: Json, message: Json, *, at: float) -> Json:
        """A message as the 201 body and the webhooks show it."""
        return {
            "key": key,
            "pushName": "Você" if key["fromMe"] else "Contact",
            "status": "PENDING" if key["fromMe"] else "DELIVERY_ACK",
            "message": message,
            "contextInfo": {},
            "messageType": next(iter(message)),
            "messageTimestamp": int(at),
            "instanceId": self.id,
            "source": "web" if key["fromMe"] else "ios",
        }


class World:
    def __init__(self, key: str) -> None:
        self.key = key
        self.url = ""
        self.settings = Settings()
        self.directory = Directory()
        self.number_cache: dict[str, str] = {}
        self.instances: dict[str, Instance] = {}
        self.calls: list[Call] = []
        self.replies: deque[Reply] = deque(maxlen=200)
        self.faults: dict[str | None, list[Fault]] = {}
        self.tasks: set[asyncio.Task[None]] = set()

    def instance(self, name: str) -> Instance:
        if name not in self.instances:
            self.instances[name] = Instance(name)
        return self.instances[name]

    def knows(self, name: str) -> bool:
        """Whether Evolution has this instance, or would make it on first use."""
        if instance := self.instances.get(name):
            return instance.state != "unknown"
        return self.settings.instances_on_first_use

    def clock(self) -> float:
        return time.time() - self.settings.clock_behind_seconds

    def keeps_history(self, instance: Instance) -> bool:
        return self.settings.history and instance.history

    def log(self, call: Call) -> None:
        """Lists a call, once, as soon as it is known whether the phone received it."""
        if not call.cursor:
            self.calls.append(call)
            call.cursor = len(self.calls)
            known = self.knows(call.instance)
            instance = self.instance(call.instance)
            if not known:
                instance.state = "unknown"
            instance.calls.append(call)
            instance.received += call.received

    def store(self, instance: Instance, record: Json) -> None:
        if self.keeps_history(instance):
            row = _as_stored(record) | {"id": secrets.token_hex(12), "MessageUpdate": []}
            del row["status"]
            instance.rows[record["key"]["id"]] = row

    def take_fault(self, instance: str, text: str, *, but: Collection[str]) -> Fault | None:
        """Counted faults go before standing ones, and an instance's own before everyone's."""

        def fits(fault: Fault) -> bool:
            return fault.text in (None, text) and fault.kind not in but

        queues = [self.faults.get(scope, []) for scope in (instance, None)]
        for queue in queues:
            for index, fault in enumerate(queue):
                if fault.times is not None and fits(fault):
                    fault.times -= 1
                    return fault if fault.times else queue.pop(index)
        return next((fault for queue in queues for fault in reversed(queue) if fits(fault)), None)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)


def _as_stored(value: Any) -> Any:
    """The gateway stores a digest as base64, but answers and events show it as a Uint8Array."""
    if not isinstance(value, dict):
        return value
    return {
        name: base64.b64encode(bytes(item.values())).decode()
        if name == "fileSha256" and isinstance(item, dict)
        else _as_stored(item)
        for name, item in value.items()
    }
