"""Which message a contact has answered, and whether that stops a follow-up."""

from collections.abc import Iterable
from datetime import datetime

from recado.domain import events as ev
from recado.domain.messages.message import Message
from recado.domain.stored import Stored


class Reply(Stored, frozen=True, order=True):
    """A contact's latest message to one account. Its text is not kept."""

    written_at: datetime
    heard_at: datetime


# By account.
Replies = dict[str, Reply]


def last_sent_before(written_at: datetime, sent: Iterable[Message]) -> Message | None:
    """A reply may be read late, and says nothing of what was sent after it."""
    earlier = (it for it in sent if _left_at(it).replace(microsecond=0) <= written_at)
    return max(earlier, key=_left_at, default=None)


def decide_reply(message: Message, written_at: datetime) -> list[ev.Event]:
    """Only the first reply is recorded on it, since a conversation may go on for years."""
    if message.replied_at is not None:
        return []
    # The reply's time has whole seconds, and must not seem to be from before the send.
    return [ev.MessageReplied(max(written_at, message.sent_at or written_at), **message.ref())]


def answers(written_at: datetime, message: Message) -> bool:
    # WhatsApp's timestamps are whole seconds.
    return message.cancel_on_reply and _asked_at(message).replace(microsecond=0) <= written_at


def is_answered(message: Message, replies: Replies) -> bool:
    """A note waits on no account, so a reply to any of them counts."""
    return any(
        message.account_id in (None, account_id)
        and _asked_at(message) < reply.heard_at
        and answers(reply.written_at, message)
        for account_id, reply in replies.items()
    )


def merged(known: Replies, news: Replies) -> Replies:
    return known | {name: max(it, known.get(name, it)) for name, it in news.items()}


def _left_at(message: Message) -> datetime:
    return message.unconfirmed_since or message.claimed_at or message.sent_at or message.due_at


def _asked_at(message: Message) -> datetime:
    return message.series.started_at if message.series else message.created_at
