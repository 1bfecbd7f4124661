"""Which messages and tickets are a contact's, for an export and for an erasure alike."""

from msgspec import Struct

from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.store.lookups import (
    CHUNK_BYTES,
    ON_TICKET,
    PAIRED_WITH_CONTACT,
    TICKETS_OF_CONTACT,
    TO_CONTACT,
    Range,
    SortKey,
)
from recado.store.session import START
from recado.store.tables import TICKETS
from recado.usecases.contacts.opt_outs import Forms, forms_of
from recado.usecases.plumbing.tx import Tx

_SEARCHES_AT_ONCE = 24


class Search(Struct, frozen=True):
    """The messages of one stage, to one address or on one ticket, and how far they are read."""

    scope: Range[Message]
    key: str
    # On a ticket: the host's id of its contact.
    contact_id: str | None = None
    since: SortKey = START

    def finds(self, message: Message) -> bool:
        """A ticket may have had another contact, and it adds only what has no number of its own."""
        if self.contact_id is None:
            return True
        return message.contact is None and message.personal.contact_id == self.contact_id


def all_forms_of(tx: Tx, address: str) -> Forms:
    """Also an `@lid` that their number had before its present one."""
    forms = forms_of(tx, address)
    earlier = tx.ask(PAIRED_WITH_CONTACT, next(iter(forms)))
    return forms | {contact: None for contact in earlier if contact not in forms}


def tickets_of(tx: Tx, contacts: list[str]) -> list[str]:
    return [ticket for contact in contacts for ticket in tx.ask(TICKETS_OF_CONTACT, contact)]


def searches_for(tx: Tx, contacts: list[str]) -> list[Search]:
    searches = [Search(scope, it) for it in contacts for scope in TO_CONTACT.values()]
    ticket_ids = tickets_of(tx, contacts)
    for ticket_id in ticket_ids:
        tx.prefetch(TICKETS, ticket_id)
    tickets = [tx.existing(TICKETS, ticket_id) for ticket_id in ticket_ids]
    return searches + [
        Search(scope, it.id, it.contact_id or "") for it in tickets for scope in ON_TICKET.values()
    ]


def next_messages(tx: Tx, searches: list[Search], most: int) -> tuple[list[Message], list[Search]]:
    """Up to `most`, or fewer where their texts are long, and the searches that are left."""
    found: list[Message] = []
    left, room, size = searches.copy(), most, 0
    for search in searches[:_SEARCHES_AT_ONCE]:
        # Most find nothing, so they are all loaded in one go.
        if (search.scope, (search.key,)) not in tx.selections:
            tx.prefetch_selection(search.scope, (search.key,), most, search.since)
    for search in searches[:_SEARCHES_AT_ONCE]:
        chunk = tx.chunk(search.scope, (search.key,), room, search.since)
        found += filter(search.finds, chunk.rows)
        room -= len(chunk.rows)
        size += sum(message.characters for message in chunk.rows)
        if chunk.go_on_from is not None:
            left[0] = replace(search, since=chunk.go_on_from)
            break
        del left[0]
        if not room or size > CHUNK_BYTES:
            break
    return found, left
