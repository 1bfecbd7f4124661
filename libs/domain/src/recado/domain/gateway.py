"""What recado asks of a gateway and learns from it, in words that fit any gateway."""

import sys
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from recado.contracts.words import ConnectionCause, FailureCode, IncomingType
from recado.domain.contacts.numbers import PHONE_SUFFIX
from recado.domain.stored import Stored
from recado.domain.templates.template import Template

# What a check finds. `disconnected` also covers an instance that is connecting or not loaded yet.
SeenConnection = Literal["open", ConnectionCause]
Form = Literal["text", "image", "video", "document", "audio", "template"]
ReceiptStatus = Literal["sent", "delivered", "read", "error"]

WHY_NOT_CONNECTED: dict[ConnectionCause, str] = {
    "disconnected": "WhatsApp is disconnected.",
    "gateway_unreachable": "The gateway cannot be reached.",
    "key_refused": "The gateway refuses recado's key.",
    "unlicensed": "The gateway's licence is not activated.",
    "not_a_gateway": "Something other than the gateway answers at its address.",
    "instance_not_found": "The gateway has no instance of this account's name.",
    "gateway_undefined": "The gateway is not defined, or its credentials cannot be read.",
    "not_set_up": "The number's set-up is incomplete, such as its display name or its payment.",
    "restricted": "WhatsApp has restricted the number or its business account.",
}
# These are about one instance. Any other cause is a fault of its whole gateway.
INSTANCE_CAUSES: tuple[ConnectionCause, ...] = (
    "disconnected",
    "instance_not_found",
    "not_set_up",
    "restricted",
)


class Instance(NamedTuple):
    """Where an account's number is: at which gateway, and under which name there."""

    gateway: str
    name: str


class Abilities(Stored, frozen=True):
    """What a gateway can do. An account keeps its gateway's, so that no rule need ask for them."""

    history: bool = True
    # Asking for the connection is cheap enough to be done before each send.
    connection_check: bool = True
    # It sends templates, and nothing else outside the 24 hours after a contact has written.
    templates: bool = False
    pairing: bool = True
    # It needs no gap, and takes several calls at once for one instance.
    several_calls: bool = False
    longest_text: int | None = None
    longest_caption: int | None = None

    def longest(self, *, is_caption: bool) -> int:
        return (self.longest_caption if is_caption else self.longest_text) or sys.maxsize


USUAL_ABILITIES = Abilities()


def ending(suffix: str, addresses: tuple[str, ...]) -> str | None:
    return next((address for address in addresses if address.endswith(suffix)), None)


class FileGone(Exception):
    """A file could not be read any further."""


class FileToSend(Struct, frozen=True):
    """`read` gives the part of that start and size, or raises `FileGone`."""

    size: int
    read: Callable[[int, int], Awaitable[bytes]]
    sha256: str


class Outgoing(Struct, frozen=True, gc=False):
    """One call's worth of message. `text` is the caption of media, and empty for audio."""

    address: str  # A JID, or a user id with its suffix.
    form: Form
    text: str
    mime_type: str | None = None
    file_name: str | None = None
    # An earlier message of the account's own.
    quoted_id: str | None = None
    quoted_text: str | None = None
    template: Template | None = None
    # A gateway that can gives this back in the message's receipts.
    claim_id: str | None = None
    # The contact has opted out, and only the gateway knows a template's present category.
    no_marketing: bool = False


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


class Throttled(Struct, frozen=True, gc=False):
    """Not sent, because of a limit on the account or on this contact. Uses no attempt."""

    on: Literal["account", "contact"]

    @property
    def error(self) -> str:
        return f"WhatsApp takes no more messages for this {self.on} just now."

    @property
    def code(self) -> FailureCode:
        return "rate_limited"


class NotCalled(Struct, frozen=True, gc=False):
    """No byte of the request left this process."""


class Unknown(Struct, frozen=True, gc=False):
    """The request may have been sent. Never repeated without a person's say.

    Until `may_land_until` (monotonic), the gateway may still be working on it.
    """

    error: str
    may_land_until: float | None = None


NotSent = Refused | TryLater | Throttled | Offline
Outcome = Accepted | NotSent | NotCalled | Unknown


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
        return ending(PHONE_SUFFIX, self.addresses)


class Receipt(Struct, frozen=True):
    gateway_id: str
    status: ReceiptStatus
    lid: str | None = None  # The recipient's `@lid` or user id, where the receipt has it.
    claim_id: str | None = None
    phone: str | None = None  # The recipient's number, where the receipt has it.
    failure: NotSent | None = None  # What an `error` means, where the gateway says.


class Inbound(Struct, frozen=True):
    """A message from a contact in a private chat. At least one of `phone` and `lid` is set."""

    gateway_id: str
    phone: str | None  # `<digits>@s.whatsapp.net`
    lid: str | None  # `<digits>@lid`, or a user id with its suffix.
    text: str
    at: datetime  # Whole seconds, by a clock that is not recado's.
    quoted_id: str | None = None
    type: IncomingType = "text"

    @property
    def address(self) -> str:
        return self.phone or self.lid or ""


class ConnectionHint(Struct, frozen=True):
    """The connection may have changed: a reason to check, not the truth."""


class MarketingChoice(Struct, frozen=True):
    """A contact has stopped or resumed marketing in WhatsApp's own settings."""

    phone: str | None
    lid: str | None
    stops: bool
    at: datetime

    @property
    def address(self) -> str:
        return self.phone or self.lid or ""


class TemplateStopped(Struct, frozen=True):
    """A template can no longer be sent. `at` tells this news from a repeat of it."""

    name: str
    language: str
    at: datetime


Report = GatewayRecord | Receipt | Inbound | ConnectionHint | MarketingChoice | TemplateStopped


class GatewayFailed(Exception):
    """A question to the gateway got no usable answer."""
