"""How a message ends, and what follows from that: a ticket message, or the series' next one."""

from recado.contracts.words import CancelReason
from recado.domain import events as ev
from recado.domain.contacts.replies import is_answered
from recado.domain.contents import Content, MessageContent
from recado.domain.messages import scheduling
from recado.domain.messages.bulk_cancels import fenced_reason
from recado.domain.messages.message import MARKETING, Message
from recado.domain.stored import replace
from recado.store.projections import prefetch_around
from recado.store.tables import OPT_OUTS, REPLIES, TENANTS, TICKET_MESSAGES, TICKETS, USERS
from recado.usecases.plumbing.ids import new_id
from recado.usecases.plumbing.tx import Tx

OWNER_INACTIVE_TEXT = "A scheduled message was cancelled because its author is no longer active."


def stop_reason(tx: Tx, message: Message) -> CancelReason | None:
    """Why the present state keeps a waiting message from ever being sent, if it does."""
    if reason := fenced_reason(message, tx.tenant.bulk_cancels):
        return reason
    if message.erased:
        return "contact_erased"
    if message.expires_at is not None and message.expires_at <= tx.now:
        return "expired"
    prefetch_stop_reason(tx, message)
    if message.cancel_on_reply and is_answered(
        message, tx.get(REPLIES, message.contact or "") or {}
    ):
        return "contact_replied"
    if message.post is not None:
        ticket, author = tx.get(TICKETS, message.post.ticket_id), tx.get(USERS, message.author)
        rules = tx.settings.scheduled_messages
        if reason := scheduling.policy_reason(message, rules, ticket, author):
            return reason
    elif message.kind in MARKETING and has_opted_out(tx, message.contact or ""):
        return "opted_out"
    if message.account_id is not None:
        return scheduling.account_reason(message, tx.account(message.account_id))
    return None


def prefetch_stop_reason(tx: Tx, message: Message) -> None:
    prefetch_around(tx, message)
    if message.cancel_on_reply:
        tx.prefetch(REPLIES, message.contact or "")
    if message.post is not None:
        tx.prefetch(TICKETS, message.post.ticket_id)
        tx.prefetch(USERS, message.author)
    elif message.kind in MARKETING:
        tx.prefetch(OPT_OUTS, message.contact or "")


def has_opted_out(tx: Tx, contact: str) -> bool:
    opt_out = tx.get(OPT_OUTS, contact)
    return opt_out is not None and not opt_out.lifted


def cancel(tx: Tx, message: Message, reason: CancelReason, *, in_bulk: bool = False) -> None:
    tx.emit(ev.MessageCancelled(**message.ref(), reason=reason), in_bulk=in_bulk)
    _count_off_a_clear(tx, message)
    if reason == "expired":
        _continue_series(tx, message)
    elif reason == "owner_inactive":
        text = tx.settings.scheduled_messages.cancelled_system_message or OWNER_INACTIVE_TEXT
        note = ev.TicketMessage(new_id(), "system", tx.now)
        _post(tx, message, note, tx.new_content(MessageContent(text)))


def _count_off_a_clear(tx: Tx, job: Message) -> None:
    tenant = tx.tenant
    for clear in tenant.bulk_cancels:
        # A clear did not count a job that was being sent.
        if clear.jobs_left and clear.covers(job) and job.cancel_requested is None:
            counted = replace(clear, jobs_left=clear.jobs_left - 1)
            fences = tuple(counted if it is clear else it for it in tenant.bulk_cancels)
            tx.put(TENANTS, "", replace(tenant, bulk_cancels=fences))
            return


def end_send(tx: Tx, message: Message, event: ev.SendEnded) -> None:
    """Records how a send ended. `message` is the state from before it."""
    if isinstance(event, ev.MessageSent) and _is_on_its_ticket(tx, message):
        tx.emit(replace(event, ticket_message_id=message.ticket_message_id))
    elif isinstance(event, ev.MessageSent) and message.post is not None:
        posted = ev.TicketMessage(
            new_id(),
            message.post.message_type,
            tx.now,
            message.post.is_signed,
            author_user_id=message.author,
            parent_id=message.post.parent_id,
            gateway_message_id=event.gateway_message_id,
        )
        tx.emit(replace(event, ticket_message_id=posted.id))
        _post(tx, message, posted, message.content)
    else:
        tx.emit(event)
    tell_of_failure(tx, message)
    after = tx.message(message.id)
    if after.status != "pending":
        _continue_series(tx, message)
    elif reason := fenced_reason(after, tx.tenant.bulk_cancels):
        cancel(tx, after, reason)


def tell_of_failure(tx: Tx, before: Message) -> None:
    """The author of a scheduled message is rarely watching when it fails, so the bell keeps it."""
    if before.post is None or before.account_id is None or before.status == "failed":
        return
    message = tx.message(before.id)
    if message.status == "failed" and message.error_code is not None:
        failure = ev.Failure(
            message_id=message.id, ticket_id=before.post.ticket_id, error_code=message.error_code
        )
        tx.emit(
            ev.NotificationIssued(
                user_id=message.author,
                account_id=before.account_id,
                id=new_id(),
                type="scheduled_message_failed",
                failure=failure,
            )
        )


def _is_on_its_ticket(tx: Tx, message: Message) -> bool:
    """A chat that WhatsApp refused was posted when the gateway took it, unless edited since."""
    posted = (
        tx.get(TICKET_MESSAGES, message.ticket_message_id) if message.ticket_message_id else None
    )
    return posted is not None and (message.erased or posted.body == message.outgoing_text)


def _post(
    tx: Tx, message: Message, posted: ev.TicketMessage, content: Content[MessageContent]
) -> None:
    assert message.post is not None
    tx.emit(
        ev.TicketMessageCreated(
            user_id=message.author,
            ticket_id=message.post.ticket_id,
            scheduled_message_id=message.id,
            message=posted,
            content=content,
            route=posted.type == "chat" and message.account_id is None,
        )
    )


def _continue_series(tx: Tx, message: Message) -> None:
    if message.series is None or message.has_ended_before:
        return
    if fenced_reason(message, tx.tenant.bulk_cancels) is None:
        successor = scheduling.decide_successor(
            message, new_id=new_id(), arrival=tx.next_arrival(), zone=tx.zone, now=tx.now
        )
        if successor is not None:
            tx.emit(successor)
