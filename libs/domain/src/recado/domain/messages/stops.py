"""May this message still go? A claim, a timer and a retry all ask `stop_reason`.

To add a reason, name it in `CancelReason` and return it here. If it needs a row that `Facts` lacks,
`usecases/messages/loading.py` reads it.
"""

from msgspec import Struct

from recado.contracts.words import CancelReason
from recado.domain.accounts.account import Account
from recado.domain.campaigns.campaign import Campaign
from recado.domain.contacts.replies import Replies, is_answered
from recado.domain.context import Context
from recado.domain.messages.bulk_cancels import BulkCancel, Scan, bulk_cancel_reason
from recado.domain.messages.message import Message
from recado.domain.messages.sequences import comes_after, was_not_sent
from recado.domain.messages.targets import TicketTarget
from recado.domain.tenants.directory import Ticket, User
from recado.domain.tenants.settings import SchedulingSettings


class Facts(Struct, frozen=True, gc=False):
    """The present state of all that a message concerns. What does not apply to it stays empty."""

    account: Account | None = None
    campaign: Campaign | None = None
    ticket: Ticket | None = None
    author: User | None = None
    # The scheduled messages that are open on its ticket, and those of its author.
    open_on_ticket: int = 0
    open_of_author: int = 0
    # It is only read for marketing, since it stops nothing else.
    opted_out: bool = False
    replies: Replies | None = None
    # The message that it comes `after`, unless retention has deleted that.
    previous: Message | None = None


def stop_reason(message: Message, facts: Facts, context: Context) -> CancelReason | None:
    """Why the present state keeps a waiting message from ever being sent, if it does."""
    if reason := bulk_cancel_reason(message, context.bulk_cancels):
        return reason
    if message.erased:
        return "contact_erased"
    if message.has_expired(context.now):
        return "expired"
    if facts.replies and is_answered(message, facts.replies):
        return "contact_replied"
    if facts.previous and comes_after(message, facts.previous) and was_not_sent(facts.previous):
        return "previous_not_sent"
    if isinstance(message.target, TicketTarget):
        rules = context.settings.scheduled_messages
        if reason := _reason_on_ticket(message, message.target, facts, rules):
            return reason
    elif facts.opted_out and message.is_marketing:
        return "opted_out"
    account = facts.account
    if account and (account.removed or (message.is_job and not account.has_author(message.author))):
        return "account_removed"
    return None


def cancel_after_change(old: Ticket, new: Ticket, rules: SchedulingSettings) -> BulkCancel | None:
    """A change to a ticket cancels at once what it stops, so undoing it brings nothing back."""
    scans = (Scan("ticket", (new.id,)),)
    if reason := _closed_reason(new, rules):
        return BulkCancel(reason, scans, ticket_id=new.id)
    if old.recipient != new.recipient:
        return BulkCancel("recipient_changed", scans, ticket_id=new.id, only="chats")
    return None


def is_stopped_as_inactive(author: User | None, rules: SchedulingSettings) -> bool:
    return author is not None and not author.active and rules.on_owner_inactive == "cancel"


def _reason_on_ticket(
    message: Message, target: TicketTarget, facts: Facts, rules: SchedulingSettings
) -> CancelReason | None:
    if not rules.enabled:
        return "feature_disabled"
    if facts.ticket is None:
        return "ticket_deleted"
    if reason := _closed_reason(facts.ticket, rules):
        return reason
    if is_stopped_as_inactive(facts.author, rules):
        return "owner_inactive"
    account_id = message.account_id
    meant_for = message.personal.contact_id, account_id, account_id and message.contact
    if target.message_type == "chat" and facts.ticket.recipient != meant_for:
        return "recipient_changed"
    return None


def _closed_reason(ticket: Ticket, rules: SchedulingSettings) -> CancelReason | None:
    if ticket.deleted:
        return "ticket_deleted"
    if ticket.status == "resolved" and rules.on_ticket_resolved == "cancel":
        return "ticket_resolved"
    return None
