"""Searches all of a tenant's messages for a supervisor, and their own for anyone else."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from recado.contracts.answers import CursorMeta
from recado.contracts.supervision import MessageRecord
from recado.contracts.words import Origin, Status
from recado.domain.messages.message import Message
from recado.domain.tenants.actor import Actor
from recado.domain.times import read_span
from recado.store import search
from recado.store.lookups import ACCOUNTS_TRANSFERRED
from recado.store.messages import is_claimed_in, stages_of
from recado.store.search import Own, Search
from recado.store.tables import BINDINGS, MESSAGES
from recado.usecases.contacts.finding import all_forms_of
from recado.usecases.contacts.shown_numbers import address_meant
from recado.usecases.messages.loading import load_queues_of
from recado.usecases.messages.message_records import message_record
from recado.usecases.messages.ownership import seen_message
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.cursors import Cursors
from recado.usecases.plumbing.portions import Paged, portion_of
from recado.usecases.plumbing.tx import Tx

_CURSORS = Cursors("cursor", 2)
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_LAST_MICROSECOND = 2**57


class MessageFilter(Struct, frozen=True, kw_only=True):
    number: str | None = None
    ticket_id: str | None = None
    account_id: str | None = None
    author_id: str | None = None
    status: Status | None = None
    origin: Origin | None = None
    campaign_id: str | None = None
    reference: str | None = None
    since: str | None = None
    until: str | None = None


async def page(
    view: View, actor: Actor, only: MessageFilter, cursor: str | None, limit: int
) -> Paged[MessageRecord]:
    before, following = None, None
    if cursor is not None:
        microseconds, arrival = _CURSORS.read(view.tenant, cursor)
        before = _EPOCH + min(microseconds, _LAST_MICROSECOND) * _MICROSECOND, arrival
    asked = await view.read(lambda tx: _search_for(tx, actor, only))
    found = await search.page(view, asked, before, limit + 1)
    if len(found) > limit:
        created_at, arrival = found[limit - 1][1]
        following = _CURSORS.write(view.tenant, (created_at - _EPOCH) // _MICROSECOND, arrival)
    first = await portion_of(view, MESSAGES, [id for id, _ in found[:limit]], _records)
    return Paged(first, CursorMeta(next=following))


def one(tx: Tx, actor: Actor, message_id: str) -> MessageRecord:
    return _records(tx, [seen_message(tx, actor, message_id, None)])[0]


def _search_for(tx: Tx, actor: Actor, only: MessageFilter) -> Search:
    return Search(
        stages=stages_of(only.status),
        is_claimed=is_claimed_in(only.status),
        reference=only.reference,
        contacts=[*all_forms_of(tx, address_meant(tx, only.number))] if only.number else None,
        ticket_id=only.ticket_id,
        campaign_id=only.campaign_id,
        account_id=only.account_id,
        author=only.author_id,
        is_job=None if only.origin is None else only.origin == "job",
        since=read_span(only.since, tx.zone, "from")[0] if only.since else None,
        until=read_span(only.until, tx.zone, "to")[1] if only.until else None,
        own=None if actor.supervises else _own(tx, actor.user),
    )


def _own(tx: Tx, user: str) -> Own:
    ids = tx.ask(ACCOUNTS_TRANSFERRED, user)
    bindings = dict(zip(ids, tx.get_all(BINDINGS, ids), strict=True))
    owned = {id: it for id, it in bindings.items() if it.owner == user}
    taken_over = [(id, former) for id, it in owned.items() for former in it.former_owners]
    return Own(user, [id for id in ids if id not in owned], taken_over)


def _records(tx: Tx, found: list[Message]) -> list[MessageRecord]:
    load_queues_of(tx, [it for it in found if it.status == "pending"])
    return [message_record(tx, message) for message in found]
