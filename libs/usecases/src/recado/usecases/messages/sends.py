"""What a sender is given for a committed claim."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from recado.domain.accounts.account import Account
from recado.domain.gateway import Outgoing
from recado.domain.media.media_files import mime_type_of, name_of
from recado.domain.messages.gateway_ids import whole_id
from recado.domain.messages.message import Message
from recado.domain.messages.targets import TicketTarget
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import find, sub_queue_of
from recado.domain.queues.windows import local_day
from recado.domain.tenants.usage import usage_id
from recado.store.lookups import APPLIED_OFFSET, IN_SUB_QUEUE, IN_SUMMARY, Key, Range, SortKey
from recado.store.projections import prefetch_around
from recado.store.tables import CAMPAIGN_SUB_QUEUES, DAILY_USAGE, MESSAGES, TICKET_MESSAGES
from recado.usecases.messages.loading import has_opted_out
from recado.usecases.messages.outcomes import Attempt
from recado.usecases.plumbing.tx import Tx

Reads = list[tuple[Range[Any], Key, SortKey]]


class Send(Struct, frozen=True, gc=False):
    attempt: Attempt
    message: Message
    outgoing: Outgoing
    # When the call may begin (monotonic), and how much sooner it could have.
    may_begin_at: float
    late_by: float
    # Where the account can claim again as soon as this call ends, this is what that claim reads.
    next_claim_reads: Reads
    # The row of usage in which its outcome counts, unless midnight comes first.
    usage_id: str
    # The most calls that its account may begin in a second, where that is what paces it.
    per_second: int | None


def send_of(tx: Tx, message: Message, at: datetime) -> Send:
    account, media, file = tx.account_of(message), message.media, message.sent_file
    assert message.address is not None
    assert message.claim_id is not None
    template = message.outgoing_template if account.abilities.templates else None
    outgoing = Outgoing(
        message.address,
        # A gateway without templates is given one as its text.
        "template" if template else message.form if file else "text",
        message.outgoing_text,
        mime_type_of(media, file) if media and file else None,
        name_of(media, file) if media and file else None,
        *_quoted(tx, message),
        template,
        message.claim_id,
        no_marketing=template is not None and has_opted_out(tx, message.contact or ""),
    )
    free = max(filter(None, (message.ready_at, pacing.gap_ends_at(account), account.resumed_at)))
    seen_at = message.positions[-1], message.claimed_at or tx.now
    return Send(
        Attempt(account.id, account.place, message.id, message.claim_id, seen_at),
        message,
        outgoing,
        may_begin_at=tx.monotonic_of(at),
        late_by=0 if at > tx.now else (tx.now - free).total_seconds(),
        next_claim_reads=_next_reads(tx, account, message),
        usage_id=usage_id(local_day(tx.zone, at), account.id),
        per_second=account.settings.messages_per_second if account.makes_several_calls else None,
    )


def load_ahead(send: Send, tx: Tx) -> None:
    """Asks for all that recording this send reads, and any next claim, so that one load will do."""
    tx.prefetch(MESSAGES, send.message.id)
    tx.prefetch(DAILY_USAGE, send.usage_id)
    prefetch_around(tx, send.message)
    if send.next_claim_reads and send.message.backlog_source is not None:
        tx.prefetch_answer(APPLIED_OFFSET, send.message.backlog_source)
    for rows, key, since in send.next_claim_reads:
        tx.prefetch_selection(rows, key, 2, since)


def _quoted(tx: Tx, message: Message) -> tuple[str | None, str | None]:
    target = message.target
    if isinstance(target, TicketTarget) and target.parent_id is not None:
        parent = tx.get(TICKET_MESSAGES, target.parent_id)
        # The ticket may have had another contact then, whose words must not be quoted to this one.
        if parent and (parent.ticket_id, parent.contact) == (target.ticket_id, message.contact):
            quoted_id = whole_id(parent.message.gateway_message_id, parent.content)
            return quoted_id, quoted_id and parent.body
    return None, None


def _next_reads(tx: Tx, account: Account, sent: Message) -> Reads:
    has_long_gap = account.settings.whatsapp_delay_max > pacing.CLAIM_AHEAD.total_seconds()
    if has_long_gap or account.makes_several_calls:
        return []
    own = sub_queue_of(sent)
    counted, key = find(account.sub_queues, own.key_in_account), (account.id, own.key.id)
    if counted is None or counted.first > tx.now:
        return []
    if sent.campaign_id is None:
        return [(IN_SUB_QUEUE, key, counted.bound)]
    rows = tx.existing(CAMPAIGN_SUB_QUEUES, own.key.id).sub_queue
    summary = account.id, counted.key.id
    return [(IN_SUMMARY, summary, counted.bound), (IN_SUB_QUEUE, key, rows.bound)]
