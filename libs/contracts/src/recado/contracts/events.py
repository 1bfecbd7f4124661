"""The `data` of each event. Its `type` is the class's name.

Once a contact is erased, their texts, numbers, names and labels are null in the events that
recado shows.
"""

from datetime import date, datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field

from .calendar import Period, Weekday
from .directory import TenantSettings, TicketMessage, TicketStatus
from .errors import ErrorCode
from .fields import Camel, Snake
from .gateways import DEFAULT_GATEWAY
from .lists import RejectedReason
from .queue import QueueSettings
from .reasons import Params, Reason
from .sequences import After
from .templates import Template
from .words import (
    AccountNotificationType,
    CampaignPauseReason,
    CancelReason,
    ConnectionCause,
    Deferral,
    EndpointOffReason,
    FailureCode,
    Hold,
    IncomingType,
    Kind,
    MediaType,
    MessageType,
    OptOutSource,
    Origin,
    SendType,
    UserNotificationType,
    WebhookState,
)

SCHEMA_VERSION = 1
T = TypeVar("T")


class Envelope(Snake, Generic[T]):
    """A CloudEvent in structured JSON. Drop repeats by `id`."""

    specversion: Literal["1.0"]
    id: str
    source: str
    type: str
    time: datetime
    subject: str
    tenantid: str
    schemaversion: int
    causationid: str | None = None
    traceparent: str | None = None
    data: T


class Post(Camel):
    """Where and as whom a scheduled message is posted."""

    ticket_id: str
    contact_id: str | None
    author_name: str | None
    author_send_type: SendType
    message_type: MessageType
    signature: bool
    parent_id: str | None = None
    timezone: str


class Media(Camel):
    """Either `url`, or `upload_id` for bytes that recado keeps outside the log.

    `mime_type` is the caller's word, and `found_type` is what an upload's first bytes say.
    """

    type: Literal[MediaType, "audio"]
    id: str | None = Field(default=None, description="Where it was given as `media_id`.")
    url: str | None = None
    upload_id: str | None = None
    upload_size: int = 0
    mime_type: str | None = None
    found_type: str | None = None
    file_name: str | None = None


class SentFile(Camel):
    """The bytes that one call hands to the gateway."""

    sha256: str
    size: int
    found_type: str | None = None


class Series(Camel):
    """A recurrence, and how far it has come."""

    id: str
    first: datetime
    occurrence: int
    started_at: datetime
    every: Period
    interval: int
    weekdays: tuple[Weekday, ...] = ()
    until: datetime | None = None
    count: int | None = None


class Failure(Camel):
    """The scheduled message that a notification is about."""

    message_id: str
    ticket_id: str
    error_code: FailureCode


class Event(Camel):
    """`user_id` is the user whose room the event is keyed by. It is empty if there is none."""

    user_id: str


class LabelledEvent(Event):
    """`reference` and `metadata` are those of the message that the event is about."""

    reference: str | None = None
    metadata: dict[str, Any] | None = None


class MessageEvent(LabelledEvent):
    id: str
    origin: Origin
    account_id: str | None = None


class MessageScheduled(MessageEvent):
    """A message or job was accepted. It waits at least until the commands on `backlog_source`
    are applied up to `backlog_end`."""

    body: str | None
    scheduled_at: datetime
    arrival: int
    kind: Kind = "individual"
    address: str | None = None
    post: Post | None = None
    media: Media | None = None
    template: Template | None = None
    fallback_template: Template | None = None
    expires_at: datetime | None = None
    series: Series | None = None
    after: After | None = None
    awaits_previous: bool = False
    cancel_on_reply: bool = False
    campaign_id: str | None = None
    row: int | None = None
    backlog_source: str | None = None
    backlog_end: int | None = None
    traceparent: str | None = None


class MessageEdited(MessageEvent):
    """A null field is unchanged. With `expiry_removed`, the message no longer expires.

    Where `body` is given, `media` is the file that goes with it now.
    """

    body: str | None = None
    media: Media | None = None
    scheduled_at: datetime | None = None
    expires_at: datetime | None = None
    expiry_removed: bool = False
    backlog_source: str | None = None
    backlog_end: int | None = None


class MessageRescheduled(MessageEvent):
    """Its time has followed the message that it comes `after`.

    With `awaits_previous`, that one has yet to be sent, and the time is only the earliest.
    """

    scheduled_at: datetime
    awaits_previous: bool = False


class MessageCancelled(MessageEvent):
    """`cancelled_by` is the supervisor who cancelled this one message."""

    reason: CancelReason
    cancelled_by: str | None = None


class CancelRequested(MessageEvent):
    """A bulk cancel met a call under way. That call may finish; nothing follows it."""

    reason: CancelReason


class MessageDeferred(MessageEvent):
    """It waits out another message's backoff or WhatsApp's pair limit, or for a file."""

    until: datetime
    reason: Deferral = "retry"


class MessageHeld(MessageEvent):
    """A scheduled message is due, but its account's queue is held."""

    reason: Hold


class MessageRetried(MessageEvent):
    """A person or a caller asked for a failed message to be sent again."""


class SendStarted(MessageEvent):
    """The claim: from here the message can no longer be edited or cancelled.

    `claimed_at` is only set on a claim that the database had lost, and that is recorded afterwards.
    """

    claim_id: str
    file: SentFile | None = None
    uses_fallback: bool = False
    claimed_at: datetime | None = None


class SendEnded(MessageEvent):
    """`gap` is the drawn wait after a call. `ordinal` numbers the account's sends that count
    towards `failing`. `cap_day` is the local day whose cap the send uses."""

    claim_id: str | None = None
    gap: float | None = None
    ordinal: int | None = None
    cap_day: date | None = None


class MessageSent(SendEnded):
    gateway_message_id: str | None = None
    ticket_message_id: str | None = None


class SendFailed(SendEnded):
    """Not sent. With `retry_at` it is tried again then; without, the message has failed."""

    error: str
    error_code: FailureCode
    retry_at: datetime | None = None


class SendUnconfirmed(SendEnded):
    """The outcome is unknown. recado does not send it again by itself.

    Until `may_land_until` the gateway may still be working on the call, so the account waits.
    """

    error: str
    error_code: Literal["unknown_outcome"] = "unknown_outcome"
    may_land_until: datetime | None = None


class SendAborted(SendEnded):
    """Not sent, through no fault of the message: it is pending again and used no attempt."""


class MessageDelivered(MessageEvent):
    pass


class MessageRead(MessageEvent):
    pass


class MessageReplied(MessageEvent):
    """The contact has answered it for the first time."""

    replied_at: datetime


class MessageReceived(LabelledEvent):
    """A contact has written, and the tenant has `receiveMessages`.

    `in_reply_to` is the message that they answer, whose `reference` and `metadata` this has.
    """

    account_id: str
    number: str | None
    text: str | None
    type: IncomingType
    in_reply_to: str | None = None
    ticket_id: str | None = None
    received_at: datetime


class TicketMessageCreated(LabelledEvent):
    """`route` is true only for a chat that the host must still deliver."""

    ticket_id: str
    scheduled_message_id: str
    message: TicketMessage
    route: bool


class AccountEvent(Event):
    account_id: str


class AccountBound(AccountEvent):
    """`user_id` is the owner."""

    gateway: str = DEFAULT_GATEWAY
    instance: str
    member_user_ids: tuple[str, ...] = ()


class AccountTransferred(AccountEvent):
    """`user_id` is the new owner, who has the earlier one's jobs and campaigns too."""

    previous_owner_user_id: str


class AccountRemoved(AccountEvent):
    pass


class QueueSettingsChanged(AccountEvent):
    settings: QueueSettings


class WebhookChecked(AccountEvent):
    webhook: WebhookState


class InstanceInspected(AccountEvent):
    """The instance turned out to be of a kind that recado cannot send through, or can again."""

    supported: bool


class ConnectionConfirmed(AccountEvent):
    """The first check of a newly bound instance found it open."""


class ConnectionLost(AccountEvent):
    """With `distrust_until`, a send found it so, and `open` is not believed before that time."""

    connection: Literal["closed", "unreachable"]
    cause: ConnectionCause | None = None
    distrust_until: datetime | None = None


class ConnectionRestored(AccountEvent):
    pass


class QueuePaused(AccountEvent):
    """A `manual` hold may have an end. The event comes again when that is changed."""

    reason: Hold
    until: datetime | None = None


class QueueResumed(AccountEvent):
    """The hold `reason` was lifted. The queue stays paused while `still_held_by` is present."""

    reason: Hold
    still_held_by: Hold | None = None


class QueueChanged(AccountEvent):
    """Many jobs changed at once; each also has its own event."""

    reason: str


class NotificationIssued(AccountEvent):
    """One about a scheduled message goes to its author, and has `failure`."""

    id: str
    type: AccountNotificationType
    cause: ConnectionCause | None = None
    failure: Failure | None = None


class NotificationRenewed(AccountEvent):
    """A recent notification has become true again, and is the newest once more."""

    id: str
    type: AccountNotificationType
    cause: ConnectionCause | None = None


class UserNotified(Event):
    """A notification that is not about an account's state."""

    id: str
    type: UserNotificationType
    account_id: str | None = None
    message_id: str | None = None
    ticket_id: str | None = None
    campaign_id: str | None = None
    endpoint_id: str | None = None
    cancelled_by: str | None = None


class CampaignEvent(AccountEvent):
    campaign_id: str


class CampaignAccepted(CampaignEvent):
    """Follows the `MessageScheduled` of each of its rows."""

    name: str
    message: str
    template: Template | None = None
    kind: Kind
    accepted: int
    rejected: int
    rejected_by_reason: dict[RejectedReason, int] = Field(default_factory=dict)
    send_at: datetime
    last_send_at: datetime | None = Field(default=None, description="Where rows have own times.")
    arrival: int
    cancel_on_reply: bool = False


class CampaignPaused(CampaignEvent):
    """It has a `reason` where recado, and no person, has paused it."""

    reason: CampaignPauseReason | None = None
    until: datetime | None = None


class CampaignResumed(CampaignEvent):
    pass


class CampaignCancelled(CampaignEvent):
    """`cancelled_by` is the supervisor who cancelled it."""

    cancelled_by: str | None = None


class ContactOptedOut(Event):
    """`alias_of` marks the `@lid` of a contact who is also listed by number."""

    contact: str | None
    address: str | None
    source: OptOutSource
    alias_of: str | None = None


class ContactOptedIn(Event):
    contact: str | None


class ContactErased(Event):
    """`contact` is the contact's opaque id, and `alias` that of their other address, if any."""

    contact: str
    alias: str | None = None


class SettingsChanged(Event):
    """The tenant's settings, all of them."""

    settings: TenantSettings


class UserChanged(Event):
    username: str
    first_name: str | None = None
    last_name: str | None = None
    send_type: SendType
    active: bool


class TicketChanged(Event):
    ticket_id: str
    contact_id: str | None
    status: TicketStatus
    account_id: str | None
    address: str | None
    created_at: datetime


class TicketDeleted(Event):
    ticket_id: str


class EndpointEvent(Event):
    endpoint_id: str


class WebhookEndpointChanged(EndpointEvent):
    """It was made, changed, given a new secret or turned off. No event shows its URL or secret."""

    events: tuple[str, ...] | None = None
    disabled_reason: EndpointOffReason | None = None


class WebhookEndpointDeleted(EndpointEvent):
    pass


class WebhookEndpointTested(EndpointEvent):
    """A sample. It is delivered to that endpoint alone, whichever types it takes."""


class TenantErased(Event):
    """The operator has erased all that recado held of the tenant."""


class CommandRejected(Event):
    command_id: str
    id: str | None = None
    message: ErrorCode
    detail: str
    reason: Reason | None = None
    params: Params | None = None


class SendDue(Camel):
    """An offer on the send-due topic. Losing or repeating one is harmless."""

    account_id: str
    gateway: str = DEFAULT_GATEWAY
    instance: str
    due_at: datetime


def _leaves(shape: type[Event]) -> list[type[Event]]:
    children = shape.__subclasses__()
    return [leaf for child in children for leaf in _leaves(child)] if children else [shape]


EVENTS: dict[str, type[Event]] = {shape.__name__: shape for shape in _leaves(Event)}
