"""Reads what each decision about a message needs, in as few round trips as it can."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from recado.domain.counts import NO_COUNTS, Counts
from recado.domain.media.media_files import download_id
from recado.domain.messages.claims import Candidate
from recado.domain.messages.message import Message
from recado.domain.messages.stops import Facts
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import key_of
from recado.domain.stored import replace
from recado.domain.templates import window
from recado.domain.tenants.directory import PostedMessage
from recado.store import tables
from recado.store.lookups import STEPPED_ASIDE
from recado.store.projections import prefetch_around
from recado.store.session import Session
from recado.usecases.messages.backlogs import awaits_commands
from recado.usecases.plumbing.tx import Tx

STEPPED_ASIDE_COMPARED = 8


def facts_of(tx: Tx, message: Message) -> Facts:
    target, contact, account_id = message.target, message.contact or "", message.account_id
    may_be_marketing = message.is_marketing or message.has_template
    prefetch_around(tx, message)
    with tx.together():
        facts = Facts(
            account=tx.get(tables.ACCOUNTS, account_id) if account_id else None,
            campaign=tx.get(tables.CAMPAIGNS, target.campaign_id) if target.campaign_id else None,
            opted_out=may_be_marketing and has_opted_out(tx, contact),
            replies=tx.get(tables.REPLIES, contact) if message.cancel_on_reply else None,
            previous=tx.get(tables.MESSAGES, message.after.id) if message.after else None,
        )
        if target.ticket_id is None:
            return facts
        return with_ticket(tx, facts, target.ticket_id, message.author)


def with_ticket(tx: Tx, facts: Facts, ticket_id: str, author: str) -> Facts:
    with tx.together():
        return replace(
            facts,
            ticket=tx.get(tables.TICKETS, ticket_id),
            author=tx.get(tables.USERS, author),
            open_on_ticket=scheduled_counts(tx, tables.counts_of_ticket(ticket_id)).open,
            open_of_author=scheduled_counts(tx, tables.counts_of_author(author)).open,
        )


def each_with_facts(tx: Tx, messages: Sequence[Message]) -> Iterator[tuple[Message, Facts]]:
    """Each one's facts include what the caller has recorded for those before it."""
    with tx.together():
        for message in messages:
            facts_of(tx, message)
    return ((message, facts_of(tx, message)) for message in messages)


def candidate_of(tx: Tx, message: Message, at: datetime) -> Candidate:
    account, media = tx.account_of(message), message.media
    with tx.together():
        stepped_aside = []
        if pacing.has_retries(account):
            key = account.id, message.contact, "ahead"
            stepped_aside = tx.select(STEPPED_ASIDE, key, STEPPED_ASIDE_COMPARED)
        download = tx.get(tables.DOWNLOADS, download_id(message)) if media and media.url else None
        facts, awaits = facts_of(tx, message), awaits_commands(tx, message)
        reply = None
        if window.applies_to(message, account):
            reply = (tx.get(tables.REPLIES, message.contact or "") or {}).get(account.id)
        return Candidate(message, account, facts, at, awaits, stepped_aside, download, reply)


def posted_by(tx: Tx, message: Message) -> PostedMessage | None:
    """The ticket message of a chat that was sent, and that WhatsApp then refused."""
    if message.ticket_message_id is None or message.status == "sent":
        return None
    return tx.get(tables.TICKET_MESSAGES, message.ticket_message_id)


def has_opted_out(tx: Tx, contact: str) -> bool:
    opt_out = tx.get(tables.OPT_OUTS, contact)
    return opt_out is not None and not opt_out.lifted


def scheduled_counts(tx: Tx, counts_id: str) -> Counts:
    """The scheduled messages of one author or one ticket, by status."""
    return tx.get(tables.SCHEDULED_COUNTS, counts_id) or NO_COUNTS


def load_queues_of(session: Session, messages: Sequence[Message]) -> None:
    """A list's records say what holds each message, and would otherwise load that one by one."""
    for message in messages:
        if message.account_id is not None:
            session.prefetch(tables.ACCOUNTS, message.account_id)
        if message.campaign_id is not None and message.status == "pending":
            session.prefetch(tables.CAMPAIGN_SUB_QUEUES, key_of(message).id)
