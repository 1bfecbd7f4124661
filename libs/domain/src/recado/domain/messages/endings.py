"""What follows when a message ends: a ticket message, a notification, or the series' next one."""

from datetime import UTC, datetime

from recado.contracts.words import CancelReason
from recado.domain import events as ev
from recado.domain.contents import Content, MessageContent
from recado.domain.context import Context
from recado.domain.messages.bulk_cancels import bulk_cancel_reason
from recado.domain.messages.message import Message
from recado.domain.messages.message_changes import changed
from recado.domain.messages.recurrence import Rule, next_occurrence
from recado.domain.messages.targets import TicketTarget
from recado.domain.stored import replace
from recado.domain.tenants.directory import PostedMessage

OWNER_INACTIVE_TEXT = "A scheduled message was cancelled because its author is no longer active."
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)

Ending = ev.MessageSent | ev.SendFailed | ev.SendUnconfirmed | ev.SendAborted


def cancellation(message: Message, reason: CancelReason, context: Context) -> list[ev.Event]:
    """Only an expiry lets a series go on. Any other reason ends it."""
    cancelled = ev.MessageCancelled(**message.ref(), reason=reason)
    if reason == "expired":
        return [cancelled, *_next_in_series(message, context)]
    if reason == "owner_inactive" and isinstance(message.target, TicketTarget):
        text = context.settings.scheduled_messages.cancelled_system_message or OWNER_INACTIVE_TEXT
        note = ev.TicketMessage(context.new_id(), "system", context.now)
        content = Content(context.next_arrival(), MessageContent(text))
        return [cancelled, _post(message, message.target, note, content)]
    return [cancelled]


def stopped_in_bulk(message: Message, reason: CancelReason, context: Context) -> list[ev.Event]:
    """A call under way cannot be taken back, so its message is only kept from being tried again."""
    if message.status == "pending":
        return cancellation(message, reason, context)
    if message.status == "processing" and message.cancel_requested is None:
        return [ev.CancelRequested(**message.ref(), reason=reason)]
    return []


def with_consequences(
    message: Message, ending: Ending, context: Context, posted: PostedMessage | None = None
) -> list[ev.Event]:
    """`message` is from before the ending, and `posted` is what it has already put on a ticket."""
    target, after = message.target, changed(message, ending, context.now)
    events: list[ev.Event] = [ending]
    if isinstance(target, TicketTarget):
        if isinstance(ending, ev.MessageSent):
            events = _sent_and_posted(message, target, ending, posted, context)
        elif after.status == "failed" != message.status:
            events += _failure_notification(after, target, context)
    if after.status != "pending":
        return events + _next_in_series(message, context)
    # It would wait again, unless a bulk cancel came while it was being sent.
    reason = bulk_cancel_reason(after, context.bulk_cancels)
    return events + cancellation(after, reason, context) if reason else events


def _sent_and_posted(
    message: Message,
    target: TicketTarget,
    sent: ev.MessageSent,
    posted: PostedMessage | None,
    context: Context,
) -> list[ev.Event]:
    # A chat that WhatsApp refused was posted when the gateway took it. Only a new text is again.
    media = None if message.uses_fallback else message.media
    if posted and (message.erased or (posted.body, posted.media) == (message.outgoing_text, media)):
        return [replace(sent, ticket_message_id=message.ticket_message_id)]
    new = ev.TicketMessage(
        context.new_id(),
        target.message_type,
        context.now,
        target.is_signed,
        author_user_id=message.author,
        parent_id=target.parent_id,
        gateway_message_id=sent.gateway_message_id,
        is_fallback=message.uses_fallback,
    )
    content = sent.content or message.content
    return [replace(sent, ticket_message_id=new.id), _post(message, target, new, content)]


def _post(
    message: Message, target: TicketTarget, new: ev.TicketMessage, content: Content[MessageContent]
) -> ev.TicketMessageCreated:
    return ev.TicketMessageCreated(
        user_id=message.author,
        ticket_id=target.ticket_id,
        scheduled_message_id=message.id,
        message=new,
        content=content,
        labels=message.labels,
        route=new.type == "chat" and message.account_id is None,
    )


def _failure_notification(failed: Message, on: TicketTarget, context: Context) -> list[ev.Event]:
    """The author of a scheduled chat is rarely watching when it fails, so they are notified."""
    if failed.account_id is None or failed.error_code is None:
        return []
    notification = ev.NotificationIssued(
        user_id=failed.author,
        account_id=failed.account_id,
        id=context.new_id(),
        type="scheduled_message_failed",
        failure=ev.Failure(failed.id, on.ticket_id, failed.error_code),
    )
    return [notification]


def _next_in_series(message: Message, context: Context) -> list[ev.Event]:
    """The next occurrence is the first after now, so that missed ones are not made up."""
    series = message.series
    # A message that is retried ends a second time, and already has its successor.
    if series is None or message.has_ended_before or message.erased:
        return []
    if bulk_cancel_reason(message, context.bulk_cancels):
        return []
    rule = Rule(series.every, series.interval, series.weekdays, series.until, series.count)
    after, zone = max(context.now, message.due_at), context.zone
    due = next_occurrence(rule, first=series.first, zone=zone, after=after, made=series.occurrence)
    if due is None:
        return []
    expires_at, arrival = None, context.next_arrival()
    if message.expires_at is not None:
        # A first occurrence that was read late is due later than the time that it was meant for.
        meant_for = series.first if series.occurrence == 1 else message.due_at
        expires_at = due + min(message.expires_at - meant_for, _END_OF_TIME - due)
    successor = ev.MessageScheduled(
        **message.ref(),
        target=message.target,
        arrival=arrival,
        content=Content(arrival, message.content.value),
        shared_text=message.shared_text,
        form=message.form,
        scheduled_at=due,
        expires_at=expires_at,
        series=replace(series, occurrence=series.occurrence + 1),
        cancel_on_reply=message.cancel_on_reply,
    )
    return [replace(successor, id=context.new_id(), labels=None)]  # It has its own in its content.
