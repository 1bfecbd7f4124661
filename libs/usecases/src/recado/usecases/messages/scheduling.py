"""What an author does with messages: schedule, edit, cancel and send again."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from recado.contracts.queue import (
    JobInput,
    JobOptions,
    MediaInput,
    TextInput,
)
from recado.contracts.scheduled import EditInput, ScheduleInput
from recado.contracts.words import Origin
from recado.domain import events as ev
from recado.domain.campaigns.campaign import Campaign
from recado.domain.contacts.numbers import to_address
from recado.domain.contents import Content, Media, MessageContent
from recado.domain.counts import NO_COUNTS, Counts
from recado.domain.messages import scheduling
from recado.domain.messages.bulk_cancels import BulkCancel, Scan, fenced_reason
from recado.domain.messages.message import MARKETING, Message
from recado.domain.messages.scheduling import check_room
from recado.domain.refusal import Refusal
from recado.domain.stored import replace
from recado.domain.times import read_time
from recado.store.lookups import OPEN_IN_SERIES
from recado.store.projections import prefetch_around
from recado.store.tables import (
    ACCOUNTS,
    CAMPAIGNS,
    MESSAGES,
    OPT_OUTS,
    SCHEDULED_COUNTS,
    TICKETS,
    USERS,
    counts_of_author,
    counts_of_ticket,
)
from recado.usecases.messages import bulk_cancels, endings
from recado.usecases.plumbing.ids import new_id
from recado.usecases.plumbing.tx import Tx
from recado.usecases.tenants import directory, quotas

_NOT_READABLE_BY_ID = ("stats", "activity", ".", "..")


def schedule(
    tx: Tx, user: str, request: ScheduleInput, *, name: str | None = None, own_id: str | None = None
) -> Message:
    """`name` stands in for a user whom the directory does not know."""
    tx.prefetch(TICKETS, request.ticket_id)
    tx.prefetch(USERS, user)
    tx.prefetch(SCHEDULED_COUNTS, counts_of_ticket(request.ticket_id))
    tx.prefetch(SCHEDULED_COUNTS, counts_of_author(user))
    quotas.prefetch_text(tx)
    message_id = unused_id(tx, own_id)
    settings = tx.settings
    rules, zone = settings.scheduled_messages, settings.timezone

    scheduling.check_feature(rules, request.message_type)
    due = scheduling.read_due_time(request.scheduled_at, settings, tx.asked_at)
    expires_at = scheduling.read_expiry(request.expires_at, due, zone, "expiresAt")
    series = scheduling.begin_series(request.recurrence, message_id, due, zone, tx.now)
    ticket = directory.live_ticket(tx, request.ticket_id)
    if ticket.content.value is None:
        detail = "The ticket's contact was erased; the host must PUT the ticket again."
        raise Refusal("ticketNotFound", detail, "contactErased")
    _check_limits(tx, user, ticket.id)
    account_id = ticket.account_id if request.message_type == "chat" else None
    if account_id is not None:
        tx.bound_account(account_id)
    if request.cancel_on_reply and ticket.account_id is None:
        detail = "cancelOnReply: replies are only heard on a WhatsApp ticket."
        raise Refusal("invalidRequest", detail, "notOnWhatsAppTicket", field="cancelOnReply")

    author = tx.get(USERS, user)
    scheduling.check_author(rules, author)
    quotas.take_text(tx, len(request.body))
    post = ev.Post(
        ticket_id=ticket.id,
        author_send_type=author.send_type if author else "agent",
        message_type=request.message_type,
        signature=request.signature,
        parent_id=request.parent_id,
        timezone=tx.zone,
    )
    content = MessageContent(
        request.body,
        # A note keeps the address too, so that the contact's reply can cancel it.
        address=ticket.address if ticket.account_id else None,
        contact=ticket.contact,
        author_name=(author.display_name if author else name) or user,
        contact_id=ticket.contact_id,
    )
    tx.emit(
        ev.MessageScheduled(
            id=message_id,
            origin="scheduled",
            user_id=user,
            account_id=account_id,
            scheduled_at=due,
            post=post,
            expires_at=expires_at,
            series=series,
            cancel_on_reply=request.cancel_on_reply,
            **arrival_fields(tx, content),
        )
    )
    return tx.message(message_id)


def edit(tx: Tx, user: str, message_id: str, request: EditInput) -> Message:
    quotas.prefetch_text(tx)
    message = _own_pending(tx, user, message_id, "scheduled")
    settings, due, expires_at = tx.settings, None, None
    if request.scheduled_at is not None:
        due = scheduling.read_due_time(request.scheduled_at, settings, tx.asked_at)
    if request.changes_expiry:
        leaves_at = due or max(message.due_at, tx.asked_at)
        zone = settings.timezone
        expires_at = scheduling.read_expiry(request.expires_at, leaves_at, zone, "expiresAt")
    elif due is not None:
        scheduling.check_expiry(message.expires_at, due, "expiresAt")
    quotas.take_text(tx, len(request.body or ""))
    content = None if request.body is None else message.content
    if request.body not in (None, message.body):
        content = tx.new_content(replace(message.personal, body=request.body))
    tx.emit(
        ev.MessageEdited(
            **message.ref(),
            content=content,
            scheduled_at=due,
            expires_at=expires_at,
            expiry_removed=request.changes_expiry and expires_at is None,
            **_backlog_fields(tx),
        )
    )
    return tx.message(message_id)


def cancel(
    tx: Tx, user: str, message_id: str, origin: Origin | None, *, series: bool = False
) -> Message:
    """With `series`, the message may have left: whichever occurrence is open now is stopped."""
    if series and tx.get(MESSAGES, message_id) is None:
        # Retention may have deleted the first occurrence, whose id is that of the series.
        message_id = next((it.id for it in tx.select(OPEN_IN_SERIES, (message_id,), 1)), message_id)
    message = own(tx, user, message_id, origin) if series else None
    if message is None or message.series is None:
        endings.cancel(tx, _own_pending(tx, user, message_id, origin), "agent")
    else:
        scan = Scan("contact", (message.contact or "",))
        if message.post is not None:
            scan = Scan("ticket", (message.post.ticket_id,))
        bulk_cancels.start(tx, BulkCancel("agent", series_id=message.series.id), [scan])
    return tx.message(message_id)


def retry(
    tx: Tx, user: str, message_id: str, origin: Origin, account_id: str | None = None
) -> Message:
    message = own(tx, user, message_id, origin)
    if message is None or message.status != "failed":
        raise Refusal("notFailed", "You have no failed message with this id.")
    check_same_account(message.account_id, account_id)
    send_again(tx, message)
    return tx.message(message_id)


def send_again(tx: Tx, failed: Message, *, in_bulk: bool = False) -> bool:
    """The one rule for every retry. Returns false where the message is cancelled instead."""
    prefetch_around(tx, failed)
    if failed.campaign_id is not None:
        check_not_cancelled(tx.existing(CAMPAIGNS, failed.campaign_id))
    reason = endings.stop_reason(tx, replace(failed, cancel_requested=None))
    if reason is None and failed.post is not None:
        _check_limits(tx, failed.author, failed.post.ticket_id)
    elif reason is None:
        scheduling.check_room(tx.account(failed.account_id or ""), 1)
    tx.emit(ev.MessageRetried(**failed.ref()), in_bulk=in_bulk)
    if reason is not None:
        endings.cancel(tx, tx.message(failed.id), reason, in_bulk=in_bulk)
    return reason is None


def check_same_account(its_account: str | None, asked_for: str | None) -> None:
    if asked_for not in (None, its_account):
        detail = "account_id: a retry leaves from the same account as before; leave it out."
        raise Refusal("invalidRequest", detail, "conflictingValues", field="account_id")


def check_not_cancelled(campaign: Campaign) -> None:
    if campaign.cancelled:
        detail = "The campaign was cancelled; start a new one."
        raise Refusal("notPending", detail, "campaignCancelled")


def own(tx: Tx, user: str, message_id: str, origin: Origin | None) -> Message | None:
    message = tx.get(MESSAGES, message_id)
    if message is None or message.author != user or origin not in (None, message.origin):
        return None
    return message


def unused_id(tx: Tx, own_id: str | None) -> str:
    if own_id is None:
        return new_id()
    if own_id in _NOT_READABLE_BY_ID:
        detail = "id: a path has another meaning for this word; choose another."
        raise Refusal("invalidRequest", detail, "reservedId", field="id")
    if tx.get(MESSAGES, own_id) is not None:
        raise Refusal("idTaken", "A message already has this id; choose another.")
    return own_id


def arrival_fields(tx: Tx, content: MessageContent) -> dict[str, Any]:
    arrival = tx.next_arrival()
    return {
        "arrival": arrival,
        "content": Content(arrival, content),
        "form": content.media.type if content.media else "text",
        "traceparent": tx.cause.traceparent,
        **_backlog_fields(tx),
    }


def _backlog_fields(tx: Tx) -> dict[str, Any]:
    return {"backlog_source": tx.cause.backlog_source, "backlog_end": tx.cause.backlog_end}


def tally(tx: Tx, key: str) -> Counts:
    """The scheduled messages of one author or one ticket, by status."""
    return tx.get(SCHEDULED_COUNTS, key) or NO_COUNTS


def _check_limits(tx: Tx, user: str, ticket_id: str) -> None:
    scheduling.check_limits(
        tx.settings.scheduled_messages,
        on_ticket=tally(tx, counts_of_ticket(ticket_id)).open,
        by_agent=tally(tx, counts_of_author(user)).open,
    )


def _own_pending(tx: Tx, user: str, message_id: str, origin: Origin | None) -> Message:
    message = own(tx, user, message_id, origin)
    if (
        message is None
        or message.status != "pending"
        or fenced_reason(message, tx.tenant.bulk_cancels)
    ):
        raise Refusal(
            "notPending",
            "You have no waiting message with this id; it may have been sent or cancelled.",
        )
    prefetch_around(tx, message)
    return message


class Timing(Struct, frozen=True):
    due: datetime
    expires_at: datetime | None
    series: ev.Series | None


def enqueue(
    tx: Tx,
    user: str,
    account_id: str | None,
    request: JobInput,
    media: Media | None,
    own_id: str | None = None,
) -> Message:
    if account_id is not None:
        tx.prefetch(ACCOUNTS, account_id)
    quotas.prefetch_text(tx)
    message_id = unused_id(tx, own_id)
    account = tx.own_account(user, account_id)
    address = to_address(request.number, tx.settings.default_country)
    contact = tx.contact(address)
    if request.kind in MARKETING:
        tx.prefetch(OPT_OUTS, contact)
    timing = read_timing(tx, request, message_id)
    check_room(account, 1)
    body = ""
    if isinstance(request, TextInput | MediaInput):
        body = request.message if isinstance(request, TextInput) else request.caption or ""
    quotas.take_text(tx, len(body))
    content = MessageContent(body, address=address, contact=contact, media=media)
    tx.emit(
        ev.MessageScheduled(
            id=message_id,
            origin="job",
            user_id=user,
            account_id=account.id,
            kind=request.kind,
            scheduled_at=timing.due,
            expires_at=timing.expires_at,
            series=timing.series,
            cancel_on_reply=request.cancel_on_reply,
            **arrival_fields(tx, content),
        )
    )
    job = tx.message(message_id)
    if job.kind in MARKETING and endings.has_opted_out(tx, contact):
        endings.cancel(tx, job, "opted_out")
    return tx.message(message_id)


def read_timing(tx: Tx, options: JobOptions, series_id: str) -> Timing:
    zone, first, due = tx.settings.timezone, tx.asked_at, tx.now
    if options.send_at is not None:
        first = read_time(options.send_at, zone, "send_at")
        # A time that has passed means now, and does not jump the queue.
        due = first if first >= tx.asked_at else tx.now
    return Timing(
        due,
        scheduling.read_expiry(options.expires_at, max(first, tx.asked_at), zone, "expires_at"),
        scheduling.begin_series(options.recurrence, series_id, first, zone, tx.now),
    )
