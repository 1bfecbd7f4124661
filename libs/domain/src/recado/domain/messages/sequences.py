"""A message with `after` is due so long after an earlier one was sent, and never goes without it.

Its time and its fate are a function of that earlier message, so every change to one message of a
sequence is followed by `decide_following` on those that wait.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from recado.contracts import limits
from recado.contracts.sequences import After
from recado.domain import events as ev
from recado.domain.context import Context
from recado.domain.messages.bulk_cancels import bulk_cancel_reason
from recado.domain.messages.message import Message
from recado.domain.messages.message_changes import changed
from recado.domain.refusal import Refusal


class Previous(Struct, frozen=True, gc=False):
    """The caller's message that `after` names, if any, and how many wait in its sequence."""

    message: Message | None = None
    waiting: int = 0


NO_PREVIOUS = Previous()


class Place(Struct, frozen=True, gc=False):
    """Where a new message stands in its sequence."""

    after: ev.After
    sequence_id: str
    due: datetime
    awaits_previous: bool


def place_behind(previous: Previous, asked: After | None, now: datetime) -> Place | None:
    if asked is None:
        return None
    if (it := previous.message) is None:
        detail = "after.id: you have no message with this id."
        raise Refusal("notFound", detail, "unknownPrevious", field="after.id")
    if previous.waiting >= (most := limits.SEQUENCE_MESSAGES):
        detail = f"after: at most {most} messages of one sequence wait at a time."
        raise Refusal("invalidRequest", detail, "longSequence", field="after", most=most)
    after = ev.After(it.id, asked.seconds)
    return Place(after, it.sequence_id or it.id, _due_after(it, after, now), it.status != "sent")


def comes_after(message: Message, previous: Message) -> bool:
    """Once retention has deleted a message, a later one may have its id."""
    is_named = message.after is not None and message.after.id == previous.id
    return is_named and previous.arrival < message.arrival


def was_not_sent(previous: Message) -> bool:
    return previous.status == "failed" or previous.status == "cancelled"


def decide_following(
    previous: Message, waiting: Sequence[Message], context: Context
) -> list[ev.Event]:
    """`waiting` are the open messages of its sequence. Those behind it, at any remove, follow."""
    behind = defaultdict[str, list[tuple[Message, ev.After]]](list)
    for it in waiting:
        # A bulk cancel comes to its own messages by itself, and gives them its reason.
        if it.after and it.status == "pending" and not bulk_cancel_reason(it, context.bulk_cancels):
            behind[it.after.id].append((it, it.after))
    events, moved = list[ev.Event](), [previous]
    for earlier in moved:
        for message, after in behind[earlier.id]:
            if not comes_after(message, earlier):
                continue
            for event in _following(message, after, earlier):
                events.append(event)
                moved.append(changed(message, event, context.now))
    return events


def _following(
    message: Message, after: ev.After, previous: Message
) -> list[ev.MessageCancelled | ev.MessageRescheduled]:
    if was_not_sent(previous):
        return [ev.MessageCancelled(**message.ref(), reason="previous_not_sent")]
    due, awaits = _due_after(previous, after, message.created_at), previous.status != "sent"
    if (due, awaits) == (message.due_at, message.awaits_previous):
        return []
    return [ev.MessageRescheduled(due, awaits, **message.ref())]


def _due_after(previous: Message, after: ev.After, created_at: datetime) -> datetime:
    """A time that had passed when the message was made does not let it jump the queue."""
    delay = timedelta(seconds=after.seconds)
    if previous.status == "sent" and previous.sent_at is not None:
        return max(previous.sent_at + delay, created_at)
    return max(previous.due_at, created_at) + delay
