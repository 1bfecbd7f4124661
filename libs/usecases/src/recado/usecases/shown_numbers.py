"""Reads a number that a caller may have copied from one of recado's own answers."""

from recado.domain.numbers import PHONE_SUFFIX, contact_of, to_address
from recado.domain.refusal import Refusal
from recado.store.questions import ANY_MESSAGE_TO_CONTACT
from recado.store.tables import OPT_OUTS
from recado.usecases.tx import Tx


def address_meant(tx: Tx, number: str) -> str:
    """Answers show international digits with no plus, which may also read as a local number."""
    is_digits = number.isascii() and number.isdigit()
    if is_digits:
        contact = contact_of(number + PHONE_SUFFIX)
        is_listed = tx.get(OPT_OUTS, contact) is not None
        if is_listed or tx.ask(ANY_MESSAGE_TO_CONTACT, tx.prefix + contact):
            return number + PHONE_SUFFIX
    try:
        return to_address(number, tx.tenant.settings.default_country)
    except Refusal:
        if is_digits:
            return to_address(number, None)
        raise
