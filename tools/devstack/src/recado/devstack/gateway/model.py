"""The shapes of the control API."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

CALLS_PER_PAGE = 10_000

Seconds = Annotated[float, Meta(ge=0, le=86_400)]
Name = Annotated[str, Meta(min_length=1)]
State = Literal[
    "open", "connecting", "close", "stale_open", "never_connected", "missing", "unknown"
]
Status = Literal["ERROR", "PENDING", "SERVER_ACK", "DELIVERY_ACK", "READ", "PLAYED"]
Addressing = Literal[
    "phone", "lid_2.3.7", "lid_2.3.6", "sender_pn", "bare_lid", "user_id", "both", "phone_only"
]
Integration = Literal["WHATSAPP-BAILEYS", "WHATSAPP-BUSINESS", "EVOLUTION"]
FaultKind = Literal[
    "hang",
    "reset",
    "proxy",
    "answer",
    "slow",
    "late",
    "server_error",
    "timed_out",
    "database_error",
    "empty",
    "error_receipt",
    "lost",
    "cut",
    "proxy_gives_up",
    "cloud_error",
    "held",
]


class Order(Struct, forbid_unknown_fields=True):
    """A misspelt field is refused: a test would otherwise pass without its fault."""


class Settings(Order):
    history: bool = True
    number_cache: bool = True
    refuse_key: bool = False
    unlicensed: bool = False
    down: Literal["reset", "proxy", "hang", "not_found"] | None = None
    clock_behind_seconds: Annotated[float, Meta(ge=-86_400, le=86_400)] = 0
    mysql: bool = False
    latency_seconds: Seconds = 0
    auto_receipts: tuple[Status, ...] = ()
    webhook_copies: Annotated[int, Meta(ge=0, le=100)] = 1
    webhook_early: bool = False
    webhook_jitter_seconds: Seconds = 0
    webhook_retry_seconds: Seconds = 5
    instances_on_first_use: bool = True
    qr_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 45
    qr_missing_polls: Annotated[int, Meta(ge=0)] = 0
    pairing_fails: bool = False
    # The rest are for the Cloud API. None turns a limit off.
    window_enforced: bool = True
    window_error: Literal["status", "answer"] = "status"
    throughput_per_second: Annotated[int, Meta(ge=1)] | None = 80
    pair_burst: Annotated[int, Meta(ge=1)] | None = 45
    pair_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 6
    webhook_batch_seconds: Seconds = 0


class StateChange(Order):
    instance: Name
    state: State
    webhook: bool = True
    seconds: Seconds | None = None  # After this long, the state is `open` again.


class Scan(Order):
    instance: Name
    webhook: bool = True


class InstanceChange(Order):
    """A field that is left out keeps its value."""

    instance: Name
    integration: Integration | None = None
    history: bool | None = None
    history_fails: bool | None = None
    loses_webhooks: bool | None = None


class Fault(Order):
    kind: FaultKind
    instance: Name | None = None  # None means any instance.
    times: Annotated[int, Meta(ge=1)] | None = 1  # None means until it is cleared.
    sent: bool = False  # For hang, reset, proxy, answer, timed_out, cloud_error and held.
    seconds: Seconds = 1  # For slow, late, cut, proxy_gives_up and held.
    status: Annotated[int, Meta(ge=200, le=599)] = 502  # For proxy, proxy_gives_up and answer.
    text: str | None = None  # If set, only a send with this text is spoiled.
    body: Any = None  # For answer.
    code: Annotated[int, Meta(ge=0)] | None = None  # For cloud_error.
    later: bool = False  # For cloud_error: the answer is 200, and a `failed` status follows.

    def __post_init__(self) -> None:
        if (self.kind == "cloud_error") != (self.code is not None):
            raise ValueError("`cloud_error` needs a `code`, and no other fault takes one.")
        if self.later and (self.sent or self.kind != "cloud_error"):
            raise ValueError("`later` is for a `cloud_error` that is not `sent`.")


class FaultScope(Order):
    instance: Name | None = None


class Number(Order):
    """A number as WhatsApp itself knows it, or a group's JID."""

    number: Name
    exists: bool = True


class ContactMessage(Order):
    instance: Name
    number: Name
    text: str
    addressing: Addressing = "phone"
    timestamp: int | None = None
    from_me: bool = False
    group: str | None = None
    quoted_id: str | None = None
    message: dict[str, Any] | None = None  # This replaces the text with a tap, a pin or an edit.
    button: str | None = None  # On the Cloud API, the text is a quick reply with this payload.


class ReceiptOrder(Order):
    instance: Name
    gateway_id: Name
    status: Status = "DELIVERY_ACK"
    by_lid: bool = False
    code: Annotated[int, Meta(ge=0)] | None = None  # For `ERROR` on the Cloud API.


class Outage(Order):
    seconds: Seconds


class Media(Struct, gc=False):
    url: str | None
    size: int | None
    sha256: str | None
    mime_type: str | None
    file_name: str | None
    is_voice_note: bool = False


class Call(Struct, gc=False):
    """One call to a send route. Times are Unix seconds."""

    instance: str
    began_at: float
    cursor: int = 0
    ended_at: float | None = None  # None while the call is open.
    status: int | None = None  # None when no HTTP answer was given.
    received: bool = False  # Whether it reached the contact's phone.
    number: str = ""
    jid: str | None = None
    type: str = "text"
    text: str = ""
    quoted_id: str | None = None
    quoted_from_me: bool = False
    media: Media | None = None
    gateway_id: str | None = None
    fault: FaultKind | None = None
    # The rest are for the Cloud API.
    template: dict[str, Any] | None = None  # This holds `name`, `language` and `components`.
    callback_data: str | None = None
    user_id: str | None = None  # This is set when the send was addressed by it.
    error_code: int | None = None  # It came in the answer or in a `failed` status.


class Reply(Struct):
    gateway_id: str
    instance: str
    jid: str
    text: str
    at: int


class InstanceView(Struct):
    name: str
    state: State
    token: str
    webhook: dict[str, Any] | None
    received: int
    history_queries: int
    business_account_id: str | None
