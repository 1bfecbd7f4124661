"""Which messages and tickets are a contact's, for an export and for an erasure alike."""

from collections.abc import Iterable

from msgspec import Struct

from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.domain.tenants.directory import Ticket
from recado.store.loading import CHUNK_BYTES
from recado.store.lookups import (
    ON_TICKET,
    PAIRED_WITH_CONTACT,
    TICKETS_OF_CONTACT,
    TO_CONTACT,
    Range,
    SortKey,
)
from recado.store.session import START, Session
from recado.store.tables import TICKETS
from recado.usecases.contacts.opt_outs import Forms, forms_of
from recado.usecases.plumbing.tx import Tx

_AT_ONCE = 24


class Search(Struct, frozen=True):
    """The messages of one stage, to one address or on one ticket, and how far they are read."""

    rows: Range[Message]
    key: str
    # For a search on a ticket, this is the host's id of its contact.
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


def tickets_of(tx: Session, contacts: Iterable[str]) -> list[Ticket]:
    with tx.together():
        ids = [id for contact in contacts for id in tx.ask(TICKETS_OF_CONTACT, contact)]
    return tx.get_all(TICKETS, ids)


def searches_for(contacts: Iterable[str], tickets: list[Ticket]) -> list[Search]:
    return [Search(rows, it) for it in contacts for rows in TO_CONTACT.values()] + [
        Search(rows, it.id, it.contact_id or "") for it in tickets for rows in ON_TICKET.values()
    ]


def next_messages(
    tx: Session, searches: list[Search], most: int
) -> tuple[list[Message], list[Search]]:
    """Up to `most`, or fewer where their texts are long, and the searches that are left."""
    # Most searches find nothing, so many are made in one go.
    with tx.together():
        chunks = [tx.chunk(it.rows, (it.key,), most, it.since) for it in searches[:_AT_ONCE]]
    found: list[Message] = []
    left, count, size = searches.copy(), 0, 0
    for search, chunk in zip(searches, chunks, strict=False):
        count += len(chunk.rows)
        if count > most or size > CHUNK_BYTES:
            break
        found += filter(search.finds, chunk.rows)
        size += sum(message.characters for message in chunk.rows)
        if chunk.go_on_from is not None:
            left[0] = replace(search, since=chunk.go_on_from)
            break
        del left[0]
    return found, left
