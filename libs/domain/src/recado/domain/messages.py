"""The Message aggregate, which serves scheduled messages, jobs and campaign rows."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from msgspec.structs import replace

from recado.contracts.words import CancelReason, Deferral, FailureCode, Kind, Origin, Status
from recado.domain import events as ev
from recado.domain.contents import CampaignContent, Content, Media, MessageContent
from recado.domain.gateway import Form
from recado.domain.placeholders import filled
from recado.domain.stored import ONLY_SHOWN, Stored

MARKETING: tuple[Kind, ...] = ("marketing", "remarketing")
RETRY_MARK = "+retry"
_CHAT_LINE = "chat"
_LATER_MARK = "+later"
_FOLLOW_UP_MARK = "+followup"
CHAT_LINES = tuple(
    _CHAT_LINE + follow_up + retry
    for follow_up in ("", _FOLLOW_UP_MARK)
    for retry in ("", RETRY_MARK)
)
# A chat that is still waiting this long after its time may be held, and its author wants to know.
HELD_NOTICE_AFTER = timedelta(milliseconds=500)
_ERASED = MessageContent()
# Every sent message keeps these fields for good, so they are stored under short names.
_STORED_NAMES = {
    "author": "by",
    "content": "c",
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
}


def body_of(content: Content[MessageContent], template: Content[CampaignContent] | None) -> str:
    if content.value is None:
        return ""
    if template is None or template.value is None:
        return content.value.body
    return filled(template.value.body, content.value.values)


class Message(Stored, frozen=True, rename=_STORED_NAMES):
    id: str
    author: str
    content: Content[MessageContent]
    due_at: datetime
    arrival: int
    created_at: datetime
    updated_at: datetime
    # Where its events stand in the log.
    positions: tuple[int, ...]
    status: Status = "pending"
    kind: Kind = "individual"
    account_id: str | None = None
    form: Form = "text"
    template: Content[CampaignContent] | None = None
    post: ev.Post | None = None
    expires_at: datetime | None = None
    series: ev.Series | None = None
    cancel_on_reply: bool = False
    campaign_id: str | None = None
    row: int | None = None
    backlog_source: str | None = None
    backlog_end: int | None = None
    traceparent: str | None = None

    attempts: int = 0
    retry_at: datetime | None = None
    deferred_for: Deferral | None = None
    error: str | None = None
    error_code: Annotated[FailureCode | None, ONLY_SHOWN] = None
    claim_id: str | None = None
    claimed_at: datetime | None = None
    sent_file: ev.SentFile | None = None
    # The claim whose outcome is unknown, for as long as proof of it still matters.
    doubted_claim_id: str | None = None
    doubted_since: datetime | None = None
    cancel_requested: CancelReason | None = None
    cancel_reason: Annotated[CancelReason | None, ONLY_SHOWN] = None
    held_notice_given: bool = False
    has_ended_before: bool = False
    ordinal: int | None = None
    sent_at: datetime | None = None
    gateway_id: str | None = None
    # WhatsApp refused the send `gateway_id`, and a receipt may yet say that it arrived.
    refused_by_receipt: bool = False
    ticket_message_id: str | None = None
    # All that it has put on its ticket.
    posted: tuple[str, ...] = ()
    delivered_at: datetime | None = None
    read_at: datetime | None = None

    @property
    def erased(self) -> bool:
        return self.content.value is None

    @property
    def personal(self) -> MessageContent:
        return self.content.value or _ERASED

    @property
    def body(self) -> str:
        return body_of(self.content, self.template)

    @property
    def characters(self) -> int:
        """About the length of its text, without rendering a campaign's."""
        if self.template is None or self.template.value is None:
            return len(self.personal.body)
        return len(self.template.value.body) + sum(map(len, self.personal.values))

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
    def origin(self) -> Origin:
        return "job" if self.post is None else "scheduled"

    @property
    def is_open(self) -> bool:
        return self.status == "pending" or self.status == "processing"

    @property
    def unconfirmed(self) -> bool:
        return self.status == "failed" and self.doubted_claim_id is not None

    @property
    def ready_at(self) -> datetime:
        return self.due_at if self.retry_at is None else max(self.due_at, self.retry_at)

    @property
    def line(self) -> str:
        """The part of its account's queue that it stands in. Each line is first in, first out."""
        name = self.campaign_id or (self.kind if self.post is None else _CHAT_LINE)
        if self.cancel_on_reply and self.campaign_id is None:
            name += _FOLLOW_UP_MARK  # It may have to wait for replies while the others go on.
        if self.retry_at is not None:
            return name + RETRY_MARK
        # Jobs for later stand apart, so that the others' line can be counted as all due.
        is_for_later = self.due_at > self.created_at and not (self.campaign_id or self.post)
        return name + _LATER_MARK if is_for_later else name

    @property
    def outgoing_text(self) -> str:
        return self.personal.signed() if self.post and self.post.is_signed else self.body

    @property
    def timer_at(self) -> datetime | None:
        """When it needs attention other than its account's: to be posted, to expire, or held."""
        if self.status != "pending":
            return None
        if self.account_id is None:
            return self.due_at
        if self.post is None or self.held_notice_given:
            return self.expires_at
        notice_at = self.due_at + HELD_NOTICE_AFTER
        return notice_at if self.expires_at is None else min(notice_at, self.expires_at)

    def ref(self) -> dict[str, Any]:
        """The fields that each of its events carries."""
        return {
            "id": self.id,
            "origin": self.origin,
            "user_id": self.author,
            "account_id": self.account_id,
        }


def begin(event: ev.MessageScheduled, at: datetime, position: int) -> Message:
    return Message(
        id=event.id,
        author=event.user_id,
        content=event.content,
        due_at=event.scheduled_at,
        arrival=event.arrival,
        created_at=at,
        updated_at=at,
        positions=(position,),
        kind=event.kind,
        account_id=event.account_id,
        form=event.form,
        template=event.template,
        post=event.post,
        expires_at=event.expires_at,
        series=event.series,
        cancel_on_reply=event.cancel_on_reply,
        campaign_id=event.campaign_id,
        row=event.row,
        backlog_source=event.backlog_source,
        backlog_end=event.backlog_end,
        traceparent=event.traceparent,
    )


def evolve(message: Message, event: ev.MessageEvent, at: datetime, position: int) -> Message:
    positions = message.positions
    if positions[-1] != position:
        positions = (*positions, position)
    return replace(message, updated_at=at, positions=positions, **_changes(message, event, at))


def _changes(message: Message, event: Any, at: datetime) -> dict[str, Any]:
    kind = type(event)
    if kind is ev.SendStarted:
        return {
            "status": "processing",
            "claim_id": event.claim_id,
            "claimed_at": at,
            "attempts": message.attempts + 1,
            "sent_file": event.file,
            "deferred_for": None,
            **_NO_DOUBT,
        }
    if kind is ev.MessageSent:
        return {
            "status": "sent",
            "sent_at": message.sent_at or at,
            "gateway_id": event.gateway_message_id,
            "ticket_message_id": event.ticket_message_id,
            "refused_by_receipt": False,
            **_NO_ERROR,
            **_ended(event),
        }
    if kind is ev.SendFailed and event.retry_at is None:
        refused = message.refused_by_receipt or message.status == "sent"
        return {"status": "failed", "refused_by_receipt": refused, **_error(event), **_ended(event)}
    if kind is ev.SendFailed:
        return {**_PENDING_AGAIN, **_error(event), "retry_at": event.retry_at}
    if kind is ev.SendUnconfirmed:
        return {
            "status": "failed",
            **_error(event),
            **_ended(event),
            "doubted_claim_id": event.claim_id,
            "doubted_since": message.claimed_at,
        }
    if kind is ev.SendAborted:
        attempts = message.attempts - 1
        error = {} if attempts and not message.unconfirmed else _NO_ERROR
        return {**_PENDING_AGAIN, **_NO_DOUBT, **error, "attempts": attempts}
    if kind is ev.MessageRetried:
        return {
            **_PENDING_AGAIN,
            "attempts": 0,
            **_NO_ERROR,
            "retry_at": None,
            "sent_at": None,
            "cancel_requested": None,
        }
    if kind is ev.MessageEdited:
        return _edits(message, event)
    if kind is ev.MessageCancelled:
        return {"status": "cancelled", "cancel_reason": event.reason, "has_ended_before": True}
    if kind is ev.CancelRequested:
        return {"cancel_requested": event.reason}
    if kind is ev.MessageDeferred:
        return {"retry_at": event.until, "deferred_for": event.reason}
    if kind is ev.MessageHeld:
        return {"held_notice_given": True}
    if kind is ev.MessageDelivered:
        return {"delivered_at": at}
    if kind is ev.MessageRead:
        return {"read_at": at, "delivered_at": message.delivered_at or at}
    raise TypeError(f"{kind.__name__} does not change a message")


_NO_DOUBT = {"doubted_claim_id": None, "doubted_since": None}
_NO_ERROR = {"error": None, "error_code": None}
_PENDING_AGAIN = {"status": "pending", "claim_id": None, "claimed_at": None}


def _error(event: ev.SendFailed | ev.SendUnconfirmed) -> dict[str, Any]:
    return {"error": event.error, "error_code": event.error_code}


def _ended(event: ev.SendEnded) -> dict[str, Any]:
    return {"claim_id": None, "ordinal": event.ordinal, "has_ended_before": True, **_NO_DOUBT}


def _edits(message: Message, event: ev.MessageEdited) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if event.backlog_source is not None:
        changes |= {"backlog_source": event.backlog_source, "backlog_end": event.backlog_end}
    if event.content is not None and event.content != message.content:
        changes |= {"content": event.content, "refused_by_receipt": False, **_NO_DOUBT}
    if event.expires_at is not None or event.expiry_removed:
        changes["expires_at"] = event.expires_at
    if event.scheduled_at is not None and event.scheduled_at != message.due_at:
        changes |= {"due_at": event.scheduled_at, "held_notice_given": False}
        if message.retry_at is not None and message.retry_at < event.scheduled_at:
            changes["retry_at"] = None
        if message.series is not None:
            changes["series"] = replace(message.series, first=event.scheduled_at)
    return changes
