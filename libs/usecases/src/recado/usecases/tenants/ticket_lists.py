"""Lists tickets and the messages on them."""

from functools import partial

from recado.contracts.directory import TicketMessage, TicketRecord
from recado.domain.contacts.numbers import display_number
from recado.domain.tenants.directory import PostedMessage, Ticket
from recado.store import lists, published
from recado.store.portions import first_rows
from recado.store.tables import TICKET_MESSAGES
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Paged, Paging, Portion, portion_of
from recado.usecases.tenants.directory import live_ticket


def ticket_message(posted: PostedMessage) -> TicketMessage:
    return published.ticket_message(posted.message, posted.content)


def ticket_record(ticket: Ticket, last: PostedMessage | None = None) -> TicketRecord:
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
    posts = await first_rows(
        view, TICKET_MESSAGES, await lists.last_ticket_message_ids(view, tickets)
    )
    records = list(map(ticket_record, tickets, posts))
    left = tickets[len(posts) :]
    return Portion(records, partial(ticket_records, tickets=left) if left else None)


async def tickets(view: View, paging: Paging) -> Paged[TicketRecord]:
    found, total = await lists.tickets(view, paging.span)
    return Paged(await ticket_records(view, found), paging.meta(total))


async def ticket_messages(view: View, ticket_id: str, paging: Paging) -> Paged[TicketMessage]:
    ticket = await view.read(partial(live_ticket, ticket_id=ticket_id))
    found, total = await lists.ticket_message_ids(view, ticket, paging.span)
    first = await portion_of(
        view, TICKET_MESSAGES, found, lambda _, posts: list(map(ticket_message, posts))
    )
    return Paged(first, paging.meta(total))
