"""Reads a number, or a part of one, that a caller may have copied from recado's own answers."""

import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from recado.domain.contacts.numbers import PHONE_SUFFIX, to_address
from recado.domain.refusal import Refusal, wrong_field
from recado.store.lookups import ANY_MESSAGE_TO_CONTACT, TICKETS_OF_CONTACT
from recado.store.tables import ALIASES, ERASURES, OPT_OUTS, REPLIES, Table
from recado.usecases.plumbing.tx import Tx


class NumberSearch(Struct, frozen=True):
    """One contact, in whichever form its number is stored, or else the numbers that have `part`."""

    contact: str | None = None
    part: str | None = None


def read_search(tx: Tx, number: str | None, search: str | None) -> NumberSearch:
    """`number` must be whole. `search` may be a part, which can look like a whole number too."""
    if number and search:
        raise wrong_field("search", "give it or number, not both.", "conflictingValues")
    if not search:
        return NumberSearch(contact=number and tx.contact(address_meant(tx, number)))
    with suppress(Refusal):
        if _is_known(tx, contact := tx.contact(address_meant(tx, search))):
            return NumberSearch(contact=contact)
    return NumberSearch(part=re.sub(r"[^0-9]", "", search) or search)


def _is_known(tx: Tx, contact: str) -> bool:
    """An erased contact counts, or repeating their erasure could read as somebody else's."""
    tables: list[Table[Any]] = [OPT_OUTS, ALIASES, REPLIES, ERASURES]
    with tx.together():
        rows = [tx.get(table, contact) for table in tables]
        used = [tx.ask(it, contact) for it in (ANY_MESSAGE_TO_CONTACT, TICKETS_OF_CONTACT)]
    return any(row is not None for row in rows) or any(used)


def address_meant(tx: Tx, number: str) -> str:
    """Answers show international digits with no plus, which may also read as a local number."""
    is_digits = number.isascii() and number.isdigit()
    if is_digits and _is_known(tx, tx.contact(number + PHONE_SUFFIX)):
        return number + PHONE_SUFFIX
    try:
        return to_address(number, tx.settings.default_country)
    except Refusal:
        if is_digits:
            return to_address(number, None)
        raise
