"""Tickets, their messages, accounts and opt-outs."""

from functools import partial

from recado.contracts.answers import Page
from recado.contracts.directory import TicketMessage, TicketRecord
from recado.contracts.queue import OptOutRecord
from recado.domain.accounts import Account
from recado.domain.contacts import OptOut
from recado.domain.directory import Posted, Ticket
from recado.domain.numbers import display_number
from recado.store import lists, published
from recado.store.portions import first_rows
from recado.store.tables import ACCOUNTS, POSTS
from recado.usecases.core import View
from recado.usecases.directory import live_ticket
from recado.usecases.queries import Paging
from recado.usecases.queries.portions import Paged, Portion, portion_of
from recado.usecases.shown_numbers import read_search
from recado.usecases.tx import Tx


def ticket_message(posted: Posted) -> TicketMessage:
    return published.ticket_message(posted.message, posted.content)


def ticket_record(ticket: Ticket, last: Posted | None = None) -> TicketRecord:
    return TicketRecord(
        id=ticket.id,
        contact_id=ticket.contact_id,
        status=ticket.status,
        account_id=ticket.account_id,
        number=ticket.address and display_number(ticket.address),
        last_message=last and ticket_message(last),
        erased=ticket.content.value is None,
    )


async def ticket_records(view: View, tickets: list[Ticket]) -> Portion[TicketRecord]:
    posts = await first_rows(view, POSTS, await lists.last_post_ids(view, tickets))
    records = list(map(ticket_record, tickets, posts))
    left = tickets[len(posts) :]
    return Portion(records, partial(ticket_records, tickets=left) if left else None)


async def tickets(view: View, paging: Paging) -> Paged[TicketRecord]:
    found, total = await lists.tickets(view, paging.span)
    return Paged(await ticket_records(view, found), paging.meta(total))


async def ticket_messages(view: View, ticket_id: str, paging: Paging) -> Paged[TicketMessage]:
    ticket = await view.read(partial(live_ticket, ticket_id=ticket_id))
    found, total = await lists.post_ids(view, ticket, paging.span)
    first = await portion_of(view, POSTS, found, lambda _, posts: list(map(ticket_message, posts)))
    return Paged(first, paging.meta(total))


def accounts_of(tx: Tx, user: str) -> list[Account]:
    owned = sorted(tx.account_ids_of(user))
    for account_id in owned:
        tx.prefetch(ACCOUNTS, account_id)
    return [tx.account(account_id) for account_id in owned]


def opt_out_record(entry: OptOut) -> OptOutRecord:
    number = entry.address and display_number(entry.address)
    return OptOutRecord(number=number, source=entry.source, created_at=entry.created_at)


async def opt_outs(
    view: View, number: str | None, search: str | None, paging: Paging
) -> Page[OptOutRecord]:
    only = await view.read(partial(read_search, number=number, search=search))
    found, total = await lists.opt_outs(view, paging.span, only.contact, only.part)
    return Page(results=[opt_out_record(entry) for entry in found], meta=paging.meta(total))
