"""What can happen, in the shapes that the log keeps. `contracts/events.py` has the published ones.

An event has no personal data of its own. That is in its `content`.
"""

from datetime import date, datetime
from typing import Literal

from msgspec import field

from recado.contracts.calendar import Period, Weekday
from recado.contracts.directory import TicketStatus
from recado.contracts.errors import ErrorCode
from recado.contracts.gateways import DEFAULT_GATEWAY
from recado.contracts.lists import RejectedReason
from recado.contracts.reasons import Params, Reason
from recado.contracts.words import (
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
    OptOutSource,
    Origin,
    SendType,
    UserNotificationType,
    WebhookState,
)
from recado.domain.contents import (
    CampaignContent,
    Content,
    Media,
    MessageContent,
    OptOutContent,
    ReceivedContent,
    TicketContent,
    UserContent,
)
from recado.domain.gateway import USUAL_ABILITIES, Abilities, Form
from recado.domain.messages.targets import Target
from recado.domain.stored import Stored
from recado.domain.tenants.settings import QueueSettings, TenantSettings


class SentFile(Stored, frozen=True):
    """The bytes that one call hands to the gateway, and the type that they were found to be."""

    sha256: str
    size: int
    found_type: str | None = None


class Series(Stored, frozen=True):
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


class After(Stored, frozen=True):
    """The message by whose sending another is timed."""

    id: str
    seconds: float


class Failure(Stored, frozen=True):
    """The scheduled message that a notification is about."""

    message_id: str
    ticket_id: str
    error_code: FailureCode


class About(Stored, frozen=True):
    """What a `UserNotified` tells of."""

    message_id: str | None = None
    ticket_id: str | None = None
    campaign_id: str | None = None
    endpoint_id: str | None = None
    cancelled_by: str | None = None


class OldSecret(Stored, frozen=True):
    sealed: str
    valid_until: datetime


class TicketMessage(Stored, frozen=True):
    id: str
    type: Literal["chat", "note", "system"]
    created_at: datetime
    is_signed: bool = False
    author_user_id: str | None = None
    parent_id: str | None = None
    gateway_message_id: str | None = None
    is_fallback: bool = False

    def body_from(self, content: Content[MessageContent]) -> str | None:
        if content.value is None:
            return None
        if self.is_fallback and content.value.fallback:
            return content.value.fallback.text
        return content.value.signed() if self.is_signed else content.value.body

    def media_from(self, content: Content[MessageContent]) -> Media | None:
        return content.value.media if content.value and not self.is_fallback else None


class Event(Stored, frozen=True, kw_only=True):
    """`user_id` is the user whose room the event is keyed by, if it concerns one."""

    user_id: str = ""


class LabelledEvent(Event, frozen=True, kw_only=True):
    """`labels` is the message's content, where it has a reference, metadata or a file to show."""

    labels: Content[MessageContent] | None = None


class MessageEvent(LabelledEvent, frozen=True, kw_only=True):
    id: str
    origin: Origin = "job"
    account_id: str | None = None


class MessageScheduled(MessageEvent, frozen=True):
    """A message or job was accepted. A campaign's row has that campaign's text as `shared_text`.

    It waits at least until the commands on `backlog_source` are applied up to `backlog_end`.
    It has an `author` where that is not the `user_id`, as in a series that was transferred.
    """

    content: Content[MessageContent]
    scheduled_at: datetime
    arrival: int
    target: Target
    form: Form = "text"
    shared_text: Content[CampaignContent] | None = None
    expires_at: datetime | None = None
    series: Series | None = None
    cancel_on_reply: bool = False
    backlog_source: str | None = None
    backlog_end: int | None = None
    traceparent: str | None = None
    author: str | None = None
    after: After | None = None
    sequence_id: str | None = None
    awaits_previous: bool = False


class MessageEdited(MessageEvent, frozen=True):
    """A field that is None is unchanged. With `expiry_removed`, the message no longer expires."""

    content: Content[MessageContent] | None = None
    scheduled_at: datetime | None = None
    expires_at: datetime | None = None
    expiry_removed: bool = False
    form: Form | None = None
    backlog_source: str | None = None
    backlog_end: int | None = None


class MessageRescheduled(MessageEvent, frozen=True):
    scheduled_at: datetime
    awaits_previous: bool = False


class MessageCancelled(MessageEvent, frozen=True):
    reason: CancelReason
    cancelled_by: str | None = None


class CancelRequested(MessageEvent, frozen=True):
    reason: CancelReason


class MessageDeferred(MessageEvent, frozen=True):
    until: datetime
    reason: Deferral = "retry"


class MessageHeld(MessageEvent, frozen=True):
    reason: Hold


class MessageRetried(MessageEvent, frozen=True):
    """Its author has asked for a failed message to be sent again."""


class SendStarted(MessageEvent, frozen=True):
    """With `claimed_at`, the database had lost the claim, and its call is long over."""

    claim_id: str
    file: SentFile | None = None
    claimed_at: datetime | None = None
    uses_fallback: bool = False


class SendEnded(MessageEvent, frozen=True, kw_only=True):
    """`gap` is the drawn wait after a call. `ordinal` numbers the account's sends that count
    towards `failing`. `cap_day` is the local day whose cap the send uses."""

    claim_id: str | None = None
    gap: float | None = None
    ordinal: int | None = None
    cap_day: date | None = None


class MessageSent(SendEnded, frozen=True):
    """It has a `content` where the gateway's id is personal data, as `gateway_ids.py` explains."""

    gateway_message_id: str | None = None
    ticket_message_id: str | None = None
    content: Content[MessageContent] | None = None


class SendFailed(SendEnded, frozen=True):
    error: str
    error_code: FailureCode
    retry_at: datetime | None = None


class SendUnconfirmed(SendEnded, frozen=True):
    error: str
    error_code: Literal["unknown_outcome"] = "unknown_outcome"
    may_land_until: datetime | None = None


class SendAborted(SendEnded, frozen=True):
    """The claim ended with no message leaving, so it does not count as an attempt."""


class MessageDelivered(MessageEvent, frozen=True):
    """It has reached the contact's phone."""


class MessageRead(MessageEvent, frozen=True):
    """The contact has opened it."""


class MessageReplied(MessageEvent, frozen=True):
    replied_at: datetime


# What can happen to a message once it exists. `evolve` must handle each of these.
MessageChange = (
    MessageEdited
    | MessageRescheduled
    | MessageCancelled
    | CancelRequested
    | MessageDeferred
    | MessageHeld
    | MessageRetried
    | SendStarted
    | MessageSent
    | SendFailed
    | SendUnconfirmed
    | SendAborted
    | MessageDelivered
    | MessageRead
    | MessageReplied
)


class MessageReceived(LabelledEvent, frozen=True):
    """Its `labels` are those of the message `in_reply_to`."""

    account_id: str
    content: Content[ReceivedContent]
    type: IncomingType
    received_at: datetime
    in_reply_to: str | None = None
    ticket_id: str | None = None


class TicketMessageCreated(LabelledEvent, frozen=True):
    ticket_id: str
    scheduled_message_id: str
    message: TicketMessage
    content: Content[MessageContent]
    route: bool


class AccountEvent(Event, frozen=True, kw_only=True):
    account_id: str


class AccountBound(AccountEvent, frozen=True):
    instance: str
    member_user_ids: tuple[str, ...] = ()
    gateway: str = DEFAULT_GATEWAY
    abilities: Abilities = USUAL_ABILITIES


class AccountTransferred(AccountEvent, frozen=True):
    previous_owner_user_id: str


class AccountRemoved(AccountEvent, frozen=True):
    """Its instance is free again. Its row stays, for its totals and its last call."""


class QueueSettingsChanged(AccountEvent, frozen=True):
    settings: QueueSettings


class WebhookChecked(AccountEvent, frozen=True):
    webhook: WebhookState


class InstanceInspected(AccountEvent, frozen=True):
    supported: bool


class ConnectionConfirmed(AccountEvent, frozen=True):
    """The first check found the phone connected."""


class ConnectionLost(AccountEvent, frozen=True):
    connection: Literal["closed", "unreachable"]
    cause: ConnectionCause | None = None
    distrust_until: datetime | None = None


class ConnectionRestored(AccountEvent, frozen=True):
    """The phone or the gateway is back after a `ConnectionLost`."""


class QueuePaused(AccountEvent, frozen=True):
    reason: Hold
    until: datetime | None = None


class QueueResumed(AccountEvent, frozen=True):
    reason: Hold
    still_held_by: Hold | None = None


class QueueChanged(AccountEvent, frozen=True):
    reason: str


class NotificationIssued(AccountEvent, frozen=True):
    id: str
    type: AccountNotificationType
    cause: ConnectionCause | None = None
    failure: Failure | None = None


class NotificationRenewed(AccountEvent, frozen=True):
    id: str
    type: AccountNotificationType
    cause: ConnectionCause | None = None


class UserNotified(Event, frozen=True):
    id: str
    type: UserNotificationType
    about: About
    account_id: str | None = None


class CampaignEvent(AccountEvent, frozen=True, kw_only=True):
    campaign_id: str


class CampaignAccepted(CampaignEvent, frozen=True):
    """Follows the `MessageScheduled` of each of its rows. `arrival` is that of the first."""

    content: Content[CampaignContent]
    kind: Kind
    accepted: int
    rejected: int
    send_at: datetime
    arrival: int
    rejected_by_reason: dict[RejectedReason, int] = field(default_factory=dict)
    cancel_on_reply: bool = False
    last_send_at: datetime | None = None


class CampaignPaused(CampaignEvent, frozen=True):
    """Its rows wait, and the account's other messages go on."""

    reason: CampaignPauseReason | None = None
    until: datetime | None = None


class CampaignResumed(CampaignEvent, frozen=True):
    """Its rows may leave again."""


class CampaignCancelled(CampaignEvent, frozen=True):
    """A `MessageCancelled` records each row that was still waiting."""

    cancelled_by: str | None = None


# What can happen to an account once it is bound.
AccountChange = (
    AccountTransferred
    | AccountRemoved
    | QueueSettingsChanged
    | WebhookChecked
    | InstanceInspected
    | ConnectionConfirmed
    | ConnectionLost
    | ConnectionRestored
    | QueuePaused
    | QueueResumed
    | QueueChanged
    | NotificationIssued
    | NotificationRenewed
    | CampaignAccepted
    | CampaignPaused
    | CampaignResumed
    | CampaignCancelled
)


class ContactOptedOut(Event, frozen=True):
    """`contact` and `alias_of` are contacts' opaque ids."""

    contact: str
    content: Content[OptOutContent]
    source: OptOutSource
    alias_of: str | None = None


class ContactOptedIn(Event, frozen=True):
    contact: str
    content: Content[OptOutContent]


class ContactErased(Event, frozen=True):
    """Of a contact with two addresses, `contact` is the number's id and `alias` the `@lid`'s."""

    contact: str
    alias: str | None = None


class SettingsChanged(Event, frozen=True):
    settings: TenantSettings


class UserChanged(Event, frozen=True):
    content: Content[UserContent]
    send_type: SendType = "agent"
    active: bool = True


class TicketChanged(Event, frozen=True):
    ticket_id: str
    content: Content[TicketContent]
    status: TicketStatus
    created_at: datetime
    account_id: str | None = None


class TicketDeleted(Event, frozen=True):
    ticket_id: str


class EndpointEvent(Event, frozen=True, kw_only=True):
    endpoint_id: str


class WebhookEndpointChanged(EndpointEvent, frozen=True):
    """All of its settings. The secrets are sealed under the operator's key."""

    url: str
    sealed_secret: str
    old_secrets: tuple[OldSecret, ...] = ()
    events: tuple[str, ...] | None = None
    disabled_reason: EndpointOffReason | None = None


class WebhookEndpointDeleted(EndpointEvent, frozen=True):
    """What has not been delivered to it is dropped."""


class WebhookEndpointTested(EndpointEvent, frozen=True):
    """It is a sample, which goes to that endpoint alone."""


class TenantErased(Event, frozen=True):
    """It is only published, since the tenant's log is gone."""


class CommandRejected(Event, frozen=True):
    command_id: str
    message: ErrorCode
    detail: str
    id: str | None = None
    reason: Reason | None = None
    params: Params | None = None
