"""Whose number a list's cell has, where it is kept as it was typed and may be no number at all."""

import re
from contextlib import suppress

from recado.domain.campaigns.number_cells import numbers_in
from recado.domain.contacts.numbers import PHONE_SUFFIX, contact_of, to_address, without_typography
from recado.domain.refusal import Refusal

# An Argentine mobile is dialled with 15 before its last six digits.
_LAST_DIGITS = 6


def ending_of(number: str) -> str:
    """Every way of typing a number ends in the same digits."""
    return digits_in(number.partition("@")[0])[-_LAST_DIGITS:]


def is_shown_for(number: str, address: str) -> bool:
    return contact_of(number if "@" in number else number + PHONE_SUFFIX) == contact_of(address)


def is_typed_for(cell: str, address: str, country: str | None) -> bool:
    for typed in numbers_in(cell):
        with suppress(Refusal):
            if is_shown_for(typed, address) or is_shown_for(to_address(typed, country), address):
                return True
    return False


def may_be_typed_for(typed: str, address: str, country: str | None) -> bool:
    """The list may have been dialled in another country, so digits that fit are theirs too."""
    if ending_of(address) not in digits_in(typed):
        return False
    with suppress(Refusal):
        fits = digits_in(address).endswith(digits_in(typed).lstrip("0"))
        return fits or is_shown_for(to_address(typed, country), address)
    return True


def digits_in(number: str) -> str:
    return re.sub("[^0-9]", "", without_typography(number))
