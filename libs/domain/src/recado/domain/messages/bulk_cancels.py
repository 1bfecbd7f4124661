"""Cancelling more messages than one transaction can.

A bulk cancel is stored at once, and from then on nothing that it covers can be claimed, edited or
retried. Each message's own cancellation is then recorded in chunks.
"""

from datetime import datetime
from typing import Literal

from recado.contracts.words import CancelReason
from recado.domain.accounts.account import Account
from recado.domain.contacts.replies import answers
from recado.domain.messages.message import Message
from recado.domain.messages.targets import TicketTarget
from recado.domain.queues.sub_queues import CHAT_KEYS
from recado.domain.stored import Stored, replace

# What a scan goes through: the open messages of one of these.
ScanOf = Literal["sub_queue", "jobs", "campaign", "ticket", "contact"]


class Scan(Stored, frozen=True):
    """A group of open messages that a bulk cancel has yet to go through, and how far it is."""

    of: ScanOf
    key: tuple[str, ...]
    after: tuple[datetime, int] | None = None


class BulkCancel(Stored, frozen=True):
    """Covers the messages that arrived up to `through` and meet every field that is set."""

    reason: CancelReason
    scans: tuple[Scan, ...] = ()
    id: str = ""
    through: int = 0
    ticket_id: str | None = None
    account_id: str | None = None
    campaign_id: str | None = None
    series_id: str | None = None
    authors: tuple[str, ...] | None = None
    contacts: tuple[str, ...] | None = None
    only: Literal["chats", "jobs", "marketing"] | None = None
    replied_at: datetime | None = None
    # These campaigns' uploads began before it and were accepted after it, so it leaves them alone.
    spared: tuple[str, ...] = ()
    # For a cleared queue, this is how many waiting jobs have yet to be recorded as cancelled.
    jobs_left: int | None = None

    @property
    def is_broad(self) -> bool:
        """One for a contact or a series covers too few messages to report them in bulk."""
        return self.contacts is None and self.series_id is None

    @property
    def is_by_hand(self) -> bool:
        return self.reason in ("agent", "supervisor")

    def covers(self, message: Message) -> bool:
        target = message.target
        is_chat = isinstance(target, TicketTarget) and target.message_type == "chat"
        # A note waits on no account, so its contact's reply to any of them counts.
        is_answered_note = self.replied_at is not None and message.account_id is None
        return (
            message.arrival <= self.through
            and target.campaign_id not in self.spared
            and self.ticket_id in (None, target.ticket_id)
            and (self.account_id in (None, message.account_id) or is_answered_note)
            and self.campaign_id in (None, target.campaign_id)
            and self.series_id in (None, message.series and message.series.id)
            and (self.authors is None or message.author in self.authors)
            and (self.contacts is None or message.contact in self.contacts)
            and (self.only != "chats" or is_chat)
            and (self.only != "jobs" or message.is_job)
            and (self.only != "marketing" or message.is_marketing)
            and (self.replied_at is None or answers(self.replied_at, message))
        )


BulkCancels = tuple[BulkCancel, ...]


def of_jobs(account: Account, authors: tuple[str, ...], reason: CancelReason) -> BulkCancel:
    scans = tuple(
        Scan("jobs", (account.id, author, kind))
        for (author, kind), counts in account.jobs_of(authors).items()
        if counts.open
    )
    return BulkCancel(reason, scans, account_id=account.id, authors=authors, only="jobs")


def of_removed(account: Account) -> BulkCancel:
    chats = tuple(Scan("sub_queue", (account.id, key.id)) for key in CHAT_KEYS)
    jobs = of_jobs(account, account.authors, "account_removed")
    return BulkCancel(jobs.reason, chats + jobs.scans, account_id=account.id)


def bulk_cancel_reason(message: Message, under_way: BulkCancels) -> CancelReason | None:
    for bulk_cancel in under_way:
        if bulk_cancel.covers(message):
            return bulk_cancel.reason
    return message.cancel_requested


def with_one_job_less(under_way: BulkCancels, cancelled: Message) -> BulkCancels:
    """A clear has one job less to go, unless this one was being sent and so was never counted."""
    for clear in under_way:
        if clear.jobs_left and clear.covers(cancelled) and cancelled.cancel_requested is None:
            counted = replace(clear, jobs_left=clear.jobs_left - 1)
            return tuple(counted if it is clear else it for it in under_way)
    return under_way
