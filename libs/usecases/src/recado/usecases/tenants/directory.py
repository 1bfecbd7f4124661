"""What the host application changes. No change may misdirect what is waiting."""

from msgspec.structs import asdict

from recado.contracts.answers import Page
from recado.contracts.directory import TicketInput, UserInput, UserRecord
from recado.domain import events as ev
from recado.domain.contacts.numbers import display_number, to_address
from recado.domain.contents import TicketContent, UserContent
from recado.domain.messages.stops import cancel_after_change
from recado.domain.stored import replace
from recado.domain.tenants import directory
from recado.domain.tenants.directory import Ticket
from recado.store import lists
from recado.store.tables import TICKETS, USERS
from recado.usecases.messages import bulk_cancels
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx


def put_user(tx: Tx, user_id: str, request: UserInput) -> None:
    old, state = tx.get(USERS, user_id), (request.send_type, request.active)
    names = UserContent(request.username, request.first_name, request.last_name)
    if old is not None and old.content.value is not None:
        names = replace(names, unknown=old.content.value.unknown)
    if old is None or old.content.value != names:
        tx.emit(ev.UserChanged(tx.new_content(names), *state, user_id=user_id))
    elif (old.send_type, old.active) != state:
        tx.emit(ev.UserChanged(old.content, *state, user_id=user_id))


async def users(view: View, paging: Paging) -> Page[UserRecord]:
    ids, total = await lists.user_ids(view, paging.span)
    found = await view.read(lambda tx: tx.get_all(USERS, ids))
    records = [
        UserRecord(id=id, send_type=it.send_type, active=it.active, **asdict(it.content.value))
        for id, it in zip(ids, found, strict=True)
        if it.content.value
    ]
    return Page(results=records, meta=paging.meta(total))


def put_ticket(tx: Tx, ticket_id: str, request: TicketInput) -> Ticket:
    with tx.together():
        old = tx.get(TICKETS, ticket_id)
        if request.account_id is not None:
            tx.bound_account(request.account_id)
    old = None if old is None or old.deleted else old
    address = None
    if old is not None and old.address and request.number == display_number(old.address):
        address = old.address  # The digits that the ticket shows may also read as a local number.
    elif request.number is not None:
        address = to_address(request.number, tx.settings.default_country)
    who = TicketContent(request.contact_id, address, address and tx.contact(address))
    # The same contact keeps their content, with whatever a later release has added to it.
    known = old.content.value if old else None
    is_same = known is not None and replace(known, unknown=None) == who
    content = old.content if old and is_same else tx.new_content(who)
    state = content, request.status, old.created_at if old else tx.now, request.account_id
    if old is None or state != (old.content, old.status, old.created_at, old.account_id):
        tx.emit(ev.TicketChanged(ticket_id, *state))
    if old is not None:
        _cancel_misdirected(tx, old)
    return tx.existing(TICKETS, ticket_id)


def delete_ticket(tx: Tx, ticket_id: str) -> Ticket:
    old = live_ticket(tx, ticket_id)
    tx.emit(ev.TicketDeleted(ticket_id))
    _cancel_misdirected(tx, old)
    return old


def live_ticket(tx: Tx, ticket_id: str) -> Ticket:
    return directory.live(tx.get(TICKETS, ticket_id))


def _cancel_misdirected(tx: Tx, old: Ticket) -> None:
    """`old` is the ticket from before a change."""
    new, rules = tx.existing(TICKETS, old.id), tx.settings.scheduled_messages
    if cancel := cancel_after_change(old, new, rules):
        bulk_cancels.start(tx, cancel)
