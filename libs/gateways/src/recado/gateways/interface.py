"""What recado can ask of any gateway. `tests/gateway/test_contract.py` holds each adapter to it.

An adapter states its `abilities`, and replaces the parts that go with them. A part that it leaves
alone raises `GatewayFailed`, as does any question that gets no usable answer.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, Self

from msgspec import Struct

from recado.domain.gateway import (
    Abilities,
    FileToSend,
    GatewayFailed,
    GatewayRecord,
    Inbound,
    Outcome,
    Outgoing,
    SeenConnection,
)
from recado.domain.templates.definitions import Definitions
from recado.gateways.events import InstanceEvents, SignedEvents

# No more of a file is read at a time. It is a multiple of 3, so that pieces of base64 join up.
UPLOAD_STEP = 3 * 128 * 1024
WaitTurn = Callable[[], Awaitable[None]]


def _unable() -> NoReturn:
    raise GatewayFailed("it cannot be asked this")


class Page(Struct, frozen=True):
    """Times are on recado's clock. `newest_at` also counts rows that mean nothing to recado."""

    messages: list[GatewayRecord | Inbound]
    newest_at: datetime | None


class History:
    def pages(
        self, instance: str, since: datetime, until: datetime | None = None
    ) -> AsyncIterator[Page]:
        """At least the messages of that span, newest first, some twice."""
        _unable()

    async def sent_between(
        self, instance: str, since: datetime, until: datetime | None = None
    ) -> list[GatewayRecord]:
        """The sent messages of that span, oldest first."""
        newest_first = {
            it.gateway_id: it
            async for page in self.pages(instance, since, until)
            for it in page.messages
            if isinstance(it, GatewayRecord)
        }
        in_order = reversed(newest_first.values())  # This keeps the order within one second.
        return sorted(in_order, key=lambda seen: seen.at)

    async def about(self, instance: str, lid: str) -> list[GatewayRecord | Inbound]:
        """The latest messages to and from an `@lid`, however old."""
        _unable()

    def on_our_clock(self, inbound: Inbound) -> Inbound:
        return inbound


class Registered(Struct, frozen=True):
    """An instance's webhook. `url_set_by_recado` differs from `url` once another has changed it."""

    url: str
    headers: dict[str, Any]
    is_on: bool
    has_what_recado_needs: bool
    secret: str
    url_set_by_recado: str | None


class Registration:
    """For a gateway whose `events` are `InstanceEvents`."""

    async def find(self, instance: str) -> Registered | None:
        """Returns None only if the instance certainly has no webhook."""
        _unable()

    async def turn_on(
        self, instance: str, present: Registered | None, url: str, secret: str
    ) -> None:
        _unable()

    async def turn_off(self, instance: str, present: Registered) -> None:
        _unable()


class Codes(Struct, frozen=True):
    """What pairs a phone. There is none unless `connection` is `disconnected`."""

    connection: SeenConnection
    qr: str | None = None
    pairing_code: str | None = None


class Pairing:
    async def create(self, instance: str) -> None:
        """Makes the instance, unless the gateway has one of that name."""
        _unable()

    async def codes(self, instance: str, digits: str | None) -> Codes:
        """With the phone's number, there is a pairing code too. It takes up to 10 seconds."""
        _unable()


class Templates:
    async def listed(self, max_age: float) -> Definitions:
        """A list that is up to `max_age` seconds old will do."""
        _unable()


class Finding(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    text: str


class Gateway(ABC):
    """An async context manager. Nothing connects until the first call."""

    abilities: ClassVar[Abilities]
    events: InstanceEvents | SignedEvents | None = None
    history = History()
    webhook = Registration()
    pairing = Pairing()
    templates = Templates()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def connection(self, instance: str) -> SeenConnection:
        """What the gateway says of the instance, within about 4 seconds. Never raises."""

    @abstractmethod
    async def send(
        self,
        instance: str,
        outgoing: Outgoing,
        *,
        upload: FileToSend | None,
        start_by: float,
        timeout: float,
        wait_turn: WaitTurn | None = None,
    ) -> Outcome:
        """Makes at most one call that sends, and ends within `timeout` seconds. Never raises.

        It begins nothing after `start_by` (monotonic). An adapter with `several_calls` awaits
        `wait_turn` right before that call, which is what keeps the account's rate.
        """

    async def unsupported_kind(self, instance: str) -> str | None:
        """The instance's kind, if recado cannot send through it."""
        return None

    @abstractmethod
    async def examine(self) -> list[Finding]:
        """For `recado doctor`. It changes nothing, shows no credential, and never raises."""
