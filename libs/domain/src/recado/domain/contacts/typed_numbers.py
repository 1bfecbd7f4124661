"""Whose number a list's cell has, where it is kept as it was typed and may be no number at all."""

import re
from contextlib import suppress

from recado.domain.contacts.numbers import PHONE_SUFFIX, contact_of, to_address, without_typography
from recado.domain.refusal import Refusal

_LAST_DIGITS = 7


def ending_of(number: str) -> str:
    """Every way of typing a number ends in the same digits."""
    return _digits(number.partition("@")[0])[-_LAST_DIGITS:]


def is_shown_for(number: str, address: str) -> bool:
    return contact_of(number if "@" in number else number + PHONE_SUFFIX) == contact_of(address)


def is_typed_for(typed: str, address: str, country: str | None) -> bool:
    with suppress(Refusal):
        return is_shown_for(typed, address) or is_shown_for(to_address(typed, country), address)
    return False


def may_be_typed_for(typed: str, address: str, country: str | None) -> bool:
    """The list may have been dialled in another country, so digits that fit are theirs too."""
    if ending_of(address) not in _digits(typed):
        return False
    with suppress(Refusal):
        fits = _digits(address).endswith(_digits(typed).lstrip("0"))
        return fits or is_shown_for(to_address(typed, country), address)
    return True


def _digits(number: str) -> str:
    return re.sub("[^0-9]", "", without_typography(number))
