"""What each event does to a message."""

from datetime import datetime
from typing import assert_never

from recado.contracts.words import FailureCode, Status
from recado.domain import events as ev
from recado.domain.messages.message import Message
from recado.domain.stored import replace


def begin(event: ev.MessageScheduled, at: datetime, position: int) -> Message:
    return Message(
        id=event.id,
        author=event.author or event.user_id,
        content=event.content,
        due_at=event.scheduled_at,
        arrival=event.arrival,
        created_at=at,
        updated_at=at,
        positions=(position,),
        target=event.target,
        account_id=event.account_id,
        form=event.form,
        shared_text=event.shared_text,
        expires_at=event.expires_at,
        series=event.series,
        after=event.after,
        sequence_id=event.sequence_id,
        awaits_previous=event.awaits_previous,
        cancel_on_reply=event.cancel_on_reply,
        backlog_source=event.backlog_source,
        backlog_end=event.backlog_end,
        traceparent=event.traceparent,
    )


def evolve(message: Message, event: ev.MessageChange, at: datetime, position: int) -> Message:
    """Records what has happened. It refuses nothing, since that is the decisions' job."""
    positions = message.positions
    if positions[-1] != position:
        positions = (*positions, position)
    return replace(changed(message, event, at), updated_at=at, positions=positions)


def changed(message: Message, event: ev.MessageChange, at: datetime) -> Message:
    match event:
        case ev.SendStarted():
            return replace(
                _settled(message),
                status="processing",
                claim_id=event.claim_id,
                claimed_at=event.claimed_at or at,
                attempts=message.attempts + 1,
                sent_file=event.file,
                deferred_for=None,
                uses_fallback=event.uses_fallback,
            )
        case ev.MessageSent():
            return replace(
                _ended(message, event, "sent"),
                content=event.content or message.content,
                sent_at=message.sent_at or at,
                gateway_id=event.gateway_message_id,
                ticket_message_id=event.ticket_message_id,
                refused_by_receipt=False,
            )
        case ev.SendFailed() if event.retry_at is not None:
            again = replace(_settled(_pending_again(message)), retry_at=event.retry_at)
            return replace(again, error=event.error, error_code=event.error_code)
        case ev.SendFailed():
            refused = message.refused_by_receipt or message.status == "sent"
            failed = _ended(message, event, "failed", event.error, event.error_code)
            return replace(failed, refused_by_receipt=refused)
        case ev.SendUnconfirmed():
            return replace(
                _ended(message, event, "failed", event.error, event.error_code),
                unconfirmed_claim_id=event.claim_id,
                unconfirmed_since=message.claimed_at,
            )
        case ev.SendAborted():
            # No call was made, so the attempt is given back and an earlier one's error stands.
            again = replace(_settled(_pending_again(message)), attempts=message.attempts - 1)
            if again.attempts and not message.unconfirmed:
                return again
            return replace(again, error=None, error_code=None)
        case ev.MessageRetried():
            return replace(
                _pending_again(message),
                attempts=0,
                error=None,
                error_code=None,
                retry_at=None,
                sent_at=None,
                cancel_requested=None,
                pair_limits=0,
                uses_fallback=False,
            )
        case ev.MessageEdited():
            return _edited(message, event)
        case ev.MessageRescheduled():
            moved = _moved(message, event.scheduled_at)
            return replace(moved, awaits_previous=event.awaits_previous)
        case ev.MessageCancelled():
            reason = event.reason
            return replace(message, status="cancelled", cancel_reason=reason, has_ended_before=True)
        case ev.CancelRequested():
            return replace(message, cancel_requested=event.reason)
        case ev.MessageDeferred():
            met = message.pair_limits + (event.reason == "pair_limit")
            return replace(
                message, retry_at=event.until, deferred_for=event.reason, pair_limits=met
            )
        case ev.MessageHeld():
            return replace(message, held_notice_given=True)
        case ev.MessageDelivered():
            return replace(message, delivered_at=at)
        case ev.MessageRead():
            return replace(message, read_at=at, delivered_at=message.delivered_at or at)
        case ev.MessageReplied():
            return replace(message, replied_at=event.replied_at)
        case _:
            assert_never(event)


def _settled(message: Message) -> Message:
    """Proof of an earlier call is no longer looked for."""
    return replace(message, unconfirmed_claim_id=None, unconfirmed_since=None)


def _pending_again(message: Message) -> Message:
    if message.status == "sent":  # The gateway took it, and has since said that it did not leave.
        message = replace(message, sent_at=None, refused_by_receipt=True)
    return replace(message, status="pending", claim_id=None, claimed_at=None)


def _ended(
    message: Message,
    event: ev.SendEnded,
    status: Status,
    error: str | None = None,
    code: FailureCode | None = None,
) -> Message:
    return replace(
        _settled(message),
        status=status,
        error=error,
        error_code=code,
        claim_id=None,
        ordinal=event.ordinal,
        has_ended_before=True,
    )


def _edited(message: Message, event: ev.MessageEdited) -> Message:
    if message.met_closed_window:  # The text gets a new try, since the window may open.
        message = replace(message, uses_fallback=False, error=None, error_code=None)
    if (source := event.backlog_source) is not None:
        message = replace(message, backlog_source=source, backlog_end=event.backlog_end)
    if event.content is not None and event.content != message.content:
        # News of the old text's call says nothing of the new text.
        message = replace(_settled(message), content=event.content, refused_by_receipt=False)
    if event.form is not None:
        message = replace(message, form=event.form)
    if event.expires_at is not None or event.expiry_removed:
        message = replace(message, expires_at=event.expires_at)
    if event.scheduled_at is None:
        return message
    # A time of its own takes the place of `after`.
    return replace(_moved(message, event.scheduled_at), after=None, awaits_previous=False)


def _moved(message: Message, due: datetime) -> Message:
    if due == message.due_at:
        return message
    return replace(
        message,
        due_at=due,
        held_notice_given=False,
        retry_at=message.retry_at if message.retry_at and message.retry_at >= due else None,
        series=message.series and replace(message.series, first=due),
    )
