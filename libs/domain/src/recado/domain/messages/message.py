"""A message's state. One shape serves scheduled chats and notes, jobs and campaign rows."""

from datetime import date, datetime, timedelta
from typing import Annotated, Any

from recado.contracts.words import CancelReason, Deferral, FailureCode, Kind, Status
from recado.domain import events as ev
from recado.domain.contents import CampaignContent, Content, Media, MessageContent
from recado.domain.gateway import Form
from recado.domain.messages.gateway_ids import whole_id
from recado.domain.messages.targets import NumberTarget, Target
from recado.domain.stored import ONLY_SHOWN, Stored
from recado.domain.templates.template import Template

MARKETING: tuple[Kind, ...] = ("marketing", "remarketing")
# A chat that is still waiting this long after its time may be held, and its author wants to know.
HELD_NOTICE_AFTER = timedelta(milliseconds=500)
_ERASED = MessageContent()
# Every sent message keeps these fields for good, so they are stored under short names.
_STORED_NAMES = {
    "author": "by",
    "content": "c",
    "target": "to",
    "due_at": "due",
    "arrival": "n",
    "created_at": "new",
    "updated_at": "upd",
    "positions": "log",
    "status": "st",
    "account_id": "acc",
    "attempts": "try",
    "claimed_at": "clm",
    "has_ended_before": "end",
    "ordinal": "ord",
    "sent_at": "snt",
    "gateway_id": "gw",
    "delivered_at": "dlv",
    "read_at": "rd",
    "replied_at": "rpl",
    "counted_on": "day",
}


def template_in(
    content: Content[MessageContent], shared_text: Content[CampaignContent] | None
) -> Template | None:
    if content.value is None:
        return None
    shared = shared_text.value.template if shared_text and shared_text.value else None
    return shared.for_row(content.value.values) if shared else content.value.template


def body_of(content: Content[MessageContent], shared_text: Content[CampaignContent] | None) -> str:
    if content.value is None:
        return ""
    if shared_text and shared_text.value and not content.value.body:
        return shared_text.value.text_of_row(content.value.values)
    return content.value.template.text if content.value.template else content.value.body


class Message(Stored, frozen=True, rename=_STORED_NAMES):
    id: str
    author: str
    content: Content[MessageContent]
    target: Target
    due_at: datetime
    # A number that rises with each message that its tenant takes in, and so breaks ties in order.
    arrival: int
    created_at: datetime
    updated_at: datetime
    # Where its events stand in the log.
    positions: tuple[int, ...]
    status: Status = "pending"
    # The account in whose queue it waits. A note has none, nor has a chat outside WhatsApp.
    account_id: str | None = None
    form: Form = "text"
    shared_text: Content[CampaignContent] | None = None
    expires_at: datetime | None = None
    series: ev.Series | None = None
    after: ev.After | None = None
    # The id of the first message of its sequence, which has it too.
    sequence_id: str | None = None
    # The message `after` has not been sent, so `due_at` is only the earliest that it can be.
    awaits_previous: bool = False
    cancel_on_reply: bool = False
    # It came as a command, and waits until that partition is applied up to this offset.
    backlog_source: str | None = None
    backlog_end: int | None = None
    traceparent: str | None = None

    attempts: int = 0
    retry_at: datetime | None = None
    deferred_for: Deferral | None = None
    # How often WhatsApp's limit on messages to one contact has put it off.
    pair_limits: int = 0
    # Its latest claim was for its fallback template.
    uses_fallback: bool = False
    error: str | None = None
    error_code: Annotated[FailureCode | None, ONLY_SHOWN] = None
    claim_id: str | None = None
    claimed_at: datetime | None = None
    sent_file: ev.SentFile | None = None
    # The claim whose outcome is unknown, for as long as proof of it still matters.
    unconfirmed_claim_id: str | None = None
    unconfirmed_since: datetime | None = None
    # A bulk cancel met it while it was being sent, so it is not tried again.
    cancel_requested: CancelReason | None = None
    cancel_reason: Annotated[CancelReason | None, ONLY_SHOWN] = None
    held_notice_given: bool = False
    has_ended_before: bool = False
    # Its place among the account's sends, by which failures in a row are counted.
    ordinal: int | None = None
    sent_at: datetime | None = None
    gateway_id: str | None = None  # As `gateway_ids.kept_as` gives it.
    # WhatsApp refused the send `gateway_id`, and a receipt may yet say that it arrived.
    refused_by_receipt: bool = False
    ticket_message_id: str | None = None
    # The ids of all the ticket messages that it has made.
    posted: tuple[str, ...] = ()
    delivered_at: datetime | None = None
    read_at: datetime | None = None
    replied_at: datetime | None = None
    # The local day in whose usage it counts, while it is sent or failed.
    counted_on: date | None = None

    @property
    def erased(self) -> bool:
        return self.content.value is None

    @property
    def personal(self) -> MessageContent:
        return self.content.value or _ERASED

    @property
    def body(self) -> str:
        return body_of(self.content, self.shared_text)

    @property
    def characters(self) -> int:
        """About the length of its text and its labels, without rendering a campaign's."""
        it = self.personal
        shared = self.shared_text.value if self.shared_text else None
        template = shared.template if shared else it.template or it.fallback
        own = len(it.body) + it.label_characters + (template.characters if template else 0)
        return own + len(shared.body) + sum(map(len, it.values)) if shared else own

    @property
    def template(self) -> Template | None:
        return template_in(self.content, self.shared_text)

    @property
    def has_template(self) -> bool:
        return self.form == "template" or self.personal.fallback is not None

    @property
    def outgoing_template(self) -> Template | None:
        return self.personal.fallback if self.uses_fallback else self.template

    @property
    def is_marketing(self) -> bool:
        """Whether an opt-out stops it. A marketing template is that, whatever its job's kind."""
        if self.form != "template" or self.kind in MARKETING:
            return self.kind in MARKETING
        shared = self.shared_text.value if self.shared_text else None
        template = shared.template if shared else self.personal.template
        return template is not None and template.is_marketing

    @property
    def met_closed_window(self) -> bool:
        return self.uses_fallback or self.error_code == "window_closed"

    @property
    def whole_gateway_id(self) -> str | None:
        return whole_id(self.gateway_id, self.content)

    @property
    def address(self) -> str | None:
        return self.personal.address

    @property
    def contact(self) -> str | None:
        return self.personal.contact

    @property
    def media(self) -> Media | None:
        return self.personal.media

    @property
    def labels(self) -> Content[MessageContent] | None:
        it = self.personal
        return self.content if it.reference or it.metadata or it.media else None

    @property
    def has_file(self) -> bool:
        """Whether its latest claim was for a call that uploads a file."""
        return self.sent_file is not None

    @property
    def is_job(self) -> bool:
        return isinstance(self.target, NumberTarget)

    @property
    def kind(self) -> Kind:
        return self.target.kind

    @property
    def campaign_id(self) -> str | None:
        return self.target.campaign_id

    @property
    def is_open(self) -> bool:
        return self.status == "pending" or self.status == "processing"

    @property
    def unconfirmed(self) -> bool:
        return self.status == "failed" and self.unconfirmed_claim_id is not None

    @property
    def ready_at(self) -> datetime:
        return self.due_at if self.retry_at is None else max(self.due_at, self.retry_at)

    @property
    def outgoing_text(self) -> str:
        if self.uses_fallback and self.personal.fallback:
            return self.personal.fallback.text
        return self.personal.signed() if self.target.is_signed else self.body

    @property
    def timer_at(self) -> datetime | None:
        """When the dispatcher must post it, expire it, or tell its author that it is held."""
        if self.status != "pending":
            return None
        if self.is_job or self.held_notice_given or self.awaits_previous:
            return self.expires_at
        at = self.due_at if self.account_id is None else self.due_at + HELD_NOTICE_AFTER
        return at if self.expires_at is None else min(at, self.expires_at)

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def ref(self) -> dict[str, Any]:
        """The fields that each of its events carries."""
        return {
            "id": self.id,
            "origin": self.target.origin,
            "user_id": self.author,
            "account_id": self.account_id,
            "labels": self.labels,
        }
