"""All that is held about a contact, as a `ContactExport` in pieces of JSON.

Each piece has a snapshot of its own, so a slow reader holds no connection.
"""

from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from recado.contracts.contacts import (
    ContactFacts,
    LastWrote,
    MessageFacts,
    ReceivedMessage,
    RejectedInList,
)
from recado.domain.contacts.numbers import display_number
from recado.domain.contacts.typed_numbers import is_typed_for
from recado.domain.messages.message import Message
from recado.store import contents, rejected_rows
from recado.store.codec import to_json
from recado.store.tables import ERASURES, OPT_OUTS, REPLIES, TICKET_MESSAGES, TICKETS, Table
from recado.usecases.contacts import finding, opt_outs
from recado.usecases.contacts.finding import Search
from recado.usecases.contacts.opt_outs import Forms
from recado.usecases.contacts.shown_numbers import address_meant
from recado.usecases.media import reading
from recado.usecases.messages.loading import load_queues_of
from recado.usecases.messages.message_lists import history_at
from recado.usecases.messages.message_records import job_record, scheduled_record
from recado.usecases.plumbing.core import Core, View
from recado.usecases.plumbing.portions import Following, Portion, json_array, portion_of, read_all
from recado.usecases.plumbing.tx import Tx
from recado.usecases.tenants import ticket_lists

T = TypeVar("T")
_MESSAGES_AT_ONCE = 50


async def export_contact(core: Core, tenant: str, number: str) -> AsyncIterator[bytes]:
    async with core.view(tenant) as view:
        forms = await view.read(lambda tx: finding.all_forms_of(tx, address_meant(tx, number)))
        host_ids = await contents.host_ids_of(view.connection, forms)
        facts = await view.read(partial(_facts, forms=forms, host_ids=host_ids))
        tickets = await view.read(partial(finding.tickets_of, contacts=forms))
    searches, ticket_ids = finding.searches_for(forms, tickets), [it.id for it in tickets]
    yield _left_open(facts) + b',"tickets":'
    # They go without their last message, which may have been to a ticket's earlier contact.
    async for piece in _array(core, tenant, _rows(TICKETS, ticket_ids, ticket_lists.ticket_record)):
        yield piece
    yield b',"received":'
    async for piece in _array(core, tenant, partial(_received, contacts=list(forms), after=0)):
        yield piece
    yield b',"rejected_rows":'
    async for piece in _array(core, tenant, partial(_rejected_rows, forms=forms)):
        yield piece
    yield b',"messages":['
    comma = b""
    while searches:
        found, searches = await core.read(tenant, partial(_next_messages, searches=searches))
        for message, its_facts in found:
            yield comma + _left_open(its_facts)
            async for piece in _rest_of_message(core, tenant, message):
                yield piece
            comma = b","
    yield b"]}"


def _facts(tx: Tx, forms: Forms, host_ids: list[str]) -> ContactFacts:
    contact, addresses = next(iter(forms)), list(filter(None, forms.values()))
    opt_out, erasure = tx.get(OPT_OUTS, contact), tx.get(ERASURES, contact)
    replies = tx.get(REPLIES, contact) or {}
    return ContactFacts(
        number=display_number(addresses[0]),
        addresses=addresses,
        contact_ids=host_ids,
        opt_out=opt_outs.opt_out_record(opt_out) if opt_out else None,
        opt_out_lifted=bool(opt_out and opt_out.lifted),
        last_wrote=[LastWrote(account_id=name, at=it.written_at) for name, it in replies.items()],
        erased_at=erasure.at if erasure else None,
    )


async def _received(view: View, contacts: list[str], after: int) -> Portion[ReceivedMessage]:
    found = await contents.received_from(view.connection, contacts, after, _MESSAGES_AT_ONCE)
    records = [ReceivedMessage.model_validate(it, from_attributes=True) for _, it in found]
    if len(found) < _MESSAGES_AT_ONCE:
        return Portion(records)
    return Portion(records, partial(_received, contacts=contacts, after=found[-1][0]))


async def _rejected_rows(view: View, forms: Forms) -> Portion[RejectedInList]:
    country = await view.read(lambda tx: tx.settings.default_country)
    records = [
        RejectedInList(campaign_id=campaign_id, row=it.row, reason=it.reason, cells=it.cells)
        for address in filter(None, forms.values())
        for campaign_id, it in await rejected_rows.ending_like(
            view.connection, view.tenant, address
        )
        if is_typed_for(it.number, address, country)
    ]
    return Portion(records)


def _next_messages(
    tx: Tx, searches: list[Search]
) -> tuple[list[tuple[Message, MessageFacts]], list[Search]]:
    messages, left = finding.next_messages(tx, searches, _MESSAGES_AT_ONCE)
    load_queues_of(tx, messages)
    return [(message, _message_facts(tx, message)) for message in messages], left


def _message_facts(tx: Tx, message: Message) -> MessageFacts:
    record = job_record(tx, message, None) if message.is_job else scheduled_record(tx, message)
    return MessageFacts(
        id=message.id,
        origin=message.target.origin,
        author_id=message.author,
        text=message.body or None,
        record=record,
    )


async def _rest_of_message(core: Core, tenant: str, message: Message) -> AsyncIterator[bytes]:
    posted = _rows(TICKET_MESSAGES, message.posted, ticket_lists.ticket_message)
    history = partial(history_at, message=message, positions=message.positions)
    for name, first in ((b"posted", posted), (b"history", history)):
        yield b',"%b":' % name
        async for piece in _array(core, tenant, first):
            yield piece
    if (parts := await reading.parts_of(core, tenant, message.media)) is None:
        yield b',"file":null}'
        return
    yield b',"file":"'
    # A part's length divides by three, so their encodings can be joined.
    async for part in parts:
        yield b64encode(part)
    yield b'"}'


def _rows(
    table: Table[T], ids: Sequence[str], record_of: Callable[[T], BaseModel]
) -> Following[BaseModel] | None:
    def first(view: View) -> Awaitable[Portion[BaseModel]]:
        return portion_of(view, table, ids, lambda _, rows: list(map(record_of, rows)))

    return first if ids else None


async def _array(core: Core, tenant: str, first: Following[Any] | None) -> AsyncIterator[bytes]:
    async for piece in json_array(read_all(Portion([], first), partial(core.query, tenant))):
        yield piece


def _left_open(model: BaseModel) -> bytes:
    return to_json(model).removesuffix(b"}")
