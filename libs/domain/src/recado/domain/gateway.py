"""What recado asks of a gateway and learns from it, in words that fit any gateway."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from recado.contracts.words import ConnectionCause, FailureCode, IncomingType

# What a check finds. `disconnected` also covers an instance that is connecting or not loaded yet.
SeenConnection = Literal["open", ConnectionCause]
Form = Literal["text", "image", "video", "document", "audio"]
ReceiptStatus = Literal["delivered", "read", "error"]

WHY_NOT_CONNECTED: dict[ConnectionCause, str] = {
    "disconnected": "WhatsApp is disconnected.",
    "gateway_unreachable": "The gateway cannot be reached.",
    "key_refused": "The gateway refuses recado's key.",
    "unlicensed": "The gateway's licence is not activated.",
    "not_a_gateway": "Something other than the gateway answers at its address.",
    "instance_not_found": "The gateway has no instance of this account's name.",
}


def ending(suffix: str, addresses: tuple[str, ...]) -> str | None:
    return next((address for address in addresses if address.endswith(suffix)), None)


class FileGone(Exception):
    """A file could not be read any further."""


class FileToSend(Struct, frozen=True):
    """`read` gives the part of that start and size, or raises `FileGone`."""

    size: int
    read: Callable[[int, int], Awaitable[bytes]]


class Outgoing(Struct, frozen=True, gc=False):
    """One call's worth of message. `text` is the caption of media, and empty for audio."""

    address: str  # A JID.
    form: Form
    text: str
    mime_type: str | None = None
    file_name: str | None = None
    # An earlier message of the account's own.
    quoted_id: str | None = None
    quoted_text: str | None = None


class Accepted(Struct, frozen=True, gc=False):
    gateway_id: str


class Refused(Struct, frozen=True, gc=False):
    """Not sent, and can never work."""

    error: str
    code: FailureCode = "refused"


class TryLater(Struct, frozen=True, gc=False):
    """Certainly not sent, and may work later. Uses an attempt."""

    error: str
    code: FailureCode = "gateway_error"


class Offline(Struct, frozen=True, gc=False):
    """Not sent, because the phone or the gateway is away."""

    code: ConnectionCause

    @property
    def error(self) -> str:
        return WHY_NOT_CONNECTED[self.code]


class NotCalled(Struct, frozen=True, gc=False):
    """No byte of the request left this process."""


class Unknown(Struct, frozen=True, gc=False):
    """The request may have been sent. Never repeated without a person's say.

    Until `may_land_until` (monotonic), the gateway may still be working on it.
    """

    error: str
    may_land_until: float | None = None


Outcome = Accepted | Refused | TryLater | Offline | NotCalled | Unknown


class GatewayRecord(Struct, frozen=True):
    """An outgoing message that the gateway knows of, from its history or its webhook."""

    gateway_id: str
    addresses: tuple[str, ...]  # Every JID the gateway gave for the recipient.
    form: Form
    text: str
    at: datetime  # Whole seconds.
    receipt: ReceiptStatus | None = None
    file_name: str | None = None
    # Only of a file that the gateway passes on unchanged.
    file_sha256: str | None = None

    @property
    def lid(self) -> str | None:
        return ending("@lid", self.addresses)

    @property
    def phone(self) -> str | None:
        return ending("@s.whatsapp.net", self.addresses)


class Receipt(Struct, frozen=True):
    gateway_id: str
    status: ReceiptStatus
    lid: str | None = None  # The recipient's `@lid`, when the receipt was addressed by one.


class Inbound(Struct, frozen=True):
    """A message from a contact in a private chat. At least one of `phone` and `lid` is set."""

    gateway_id: str
    phone: str | None  # `<digits>@s.whatsapp.net`
    lid: str | None  # `<digits>@lid`
    text: str
    at: datetime  # Whole seconds, by a clock that is not recado's.
    quoted_id: str | None = None
    type: IncomingType = "text"

    @property
    def address(self) -> str:
        return self.phone or self.lid or ""


class ConnectionHint(Struct, frozen=True):
    """The connection may have changed: a reason to check, not the truth."""


Report = GatewayRecord | Receipt | Inbound | ConnectionHint


class GatewayFailed(Exception):
    """A question to the gateway got no usable answer."""
