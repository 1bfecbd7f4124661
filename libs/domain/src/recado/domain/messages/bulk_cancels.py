"""Bulk cancellation. A fence commits at once and stops what it covers; chunks then catch up."""

from datetime import datetime
from typing import Literal

from recado.contracts.words import CancelReason
from recado.domain.contacts.replies import answers
from recado.domain.messages.message import MARKETING, Message
from recado.domain.stored import Stored


class Scan(Stored, frozen=True):
    """A group of open messages that a fence has yet to go through, and how far it has come."""

    scope: str
    key: tuple[str, ...]
    after: tuple[datetime, int] | None = None


class BulkCancel(Stored, frozen=True):
    """Covers the messages that arrived up to `through` and meet every field that is set."""

    reason: CancelReason
    id: str = ""
    through: int = 0
    scans: tuple[Scan, ...] = ()
    ticket_id: str | None = None
    account_id: str | None = None
    campaign_id: str | None = None
    series_id: str | None = None
    author: str | None = None
    contacts: tuple[str, ...] | None = None
    only: Literal["chats", "jobs", "marketing"] | None = None
    replied_at: datetime | None = None
    # Campaigns whose upload began before the fence and was accepted after it.
    spared: tuple[str, ...] = ()
    # Only of a cleared queue: how many of its waiting jobs have yet to be recorded as cancelled.
    jobs_left: int | None = None

    @property
    def is_broad(self) -> bool:
        """A fence for one contact or one series covers too few messages to report them in bulk."""
        return self.contacts is None and self.series_id is None

    def covers(self, message: Message) -> bool:
        post = message.post
        return (
            message.arrival <= self.through
            and message.campaign_id not in self.spared
            and self.ticket_id in (None, post and post.ticket_id)
            and (self.account_id in (None, message.account_id) or self._answers_note(message))
            and self.campaign_id in (None, message.campaign_id)
            and self.series_id in (None, message.series and message.series.id)
            and self.author in (None, message.author)
            and (self.contacts is None or message.contact in self.contacts)
            and (self.only != "chats" or (post is not None and post.message_type == "chat"))
            and (self.only != "jobs" or post is None)
            and (self.only != "marketing" or message.kind in MARKETING)
            and (self.replied_at is None or answers(self.replied_at, message))
        )

    def _answers_note(self, message: Message) -> bool:
        """A note waits on no account, so any reply of its contact counts."""
        return self.replied_at is not None and message.account_id is None


def fenced_reason(message: Message, fences: tuple[BulkCancel, ...]) -> CancelReason | None:
    for fence in fences:
        if fence.covers(message):
            return fence.reason
    return message.cancel_requested
