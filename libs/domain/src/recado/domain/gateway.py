"""What recado asks of a gateway and learns from it, in words that fit any gateway."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

# `closed` also covers an instance that is connecting, not loaded or unknown to the gateway.
# `unreachable` is a gateway that is down, unlicensed or refuses recado's key.
Connection = Literal["open", "closed", "unreachable"]
Form = Literal["text", "image", "video", "document", "audio"]
ReceiptStatus = Literal["delivered", "read", "error"]


class Outgoing(Struct, frozen=True, gc=False):
    """One call's worth of message. `text` is the caption of media, and empty for audio."""

    address: str  # A JID.
    form: Form
    text: str
    media_url: str | None = None
    mime_type: str | None = None
    file_name: str | None = None
    quoted_id: str | None = None
    quoted_text: str | None = None


class Accepted(Struct, frozen=True, gc=False):
    gateway_id: str


class Refused(Struct, frozen=True, gc=False):
    """Not sent, and can never work."""

    error: str
    not_on_whatsapp: bool = False


class TryLater(Struct, frozen=True, gc=False):
    """Certainly not sent, and may work later. Uses an attempt."""

    error: str


class Offline(Struct, frozen=True, gc=False):
    """Not sent, because the phone or the gateway is away."""

    connection: Literal["closed", "unreachable"]
    error: str


class NotCalled(Struct, frozen=True, gc=False):
    """No byte of the request left this process."""


class Unknown(Struct, frozen=True, gc=False):
    """The request may have been sent. Never repeated without a person's say."""

    error: str


Outcome = Accepted | Refused | TryLater | Offline | NotCalled | Unknown


class Sighting(Struct, frozen=True):
    """An outgoing message that the gateway knows of, from its history or its webhook."""

    gateway_id: str
    addresses: tuple[str, ...]  # Every JID the gateway gave for the recipient.
    form: Form
    text: str
    at: datetime  # Whole seconds, by the gateway's clock.
    receipt: ReceiptStatus | None = None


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
    at: datetime  # Whole seconds, by WhatsApp's clock.


class ConnectionHint(Struct, frozen=True):
    """The connection may have changed: a reason to check, not the truth."""


Report = Sighting | Receipt | Inbound | ConnectionHint
