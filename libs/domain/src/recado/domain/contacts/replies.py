"""Whether a contact has answered a follow-up."""

from datetime import datetime

from recado.domain.messages.message import Message
from recado.domain.stored import Stored


class Reply(Stored, frozen=True, order=True):
    """A contact's latest message to one account. Its text is not kept."""

    written_at: datetime
    heard_at: datetime


# By account.
Replies = dict[str, Reply]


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


def _asked_at(message: Message) -> datetime:
    return message.series.started_at if message.series else message.created_at
