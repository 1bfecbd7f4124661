"""What each event does to a message."""

from datetime import datetime
from typing import Any

from recado.domain import events as ev
from recado.domain.messages.message import (
    Message,
)
from recado.domain.stored import replace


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
            "unconfirmed_claim_id": event.claim_id,
            "unconfirmed_since": message.claimed_at,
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


_NO_DOUBT = {"unconfirmed_claim_id": None, "unconfirmed_since": None}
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
