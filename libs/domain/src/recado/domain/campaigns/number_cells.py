"""A cell of phone numbers, as spreadsheets and address books write it."""

import re
from decimal import Decimal

from recado.domain.contacts.numbers import without_typography

SCIENTIFIC = re.compile(r"\+?[0-9](?:[.,][0-9]+)?[eE]\+?[0-9]{1,2}")

_LONGEST_CELL = 400
_PLAIN = re.compile(r"[0-9]+|[+(][0-9 ()-]+")
# The ways in which spreadsheets and exports dress a number up, or keep it from being one.
_KEPT_AS_TEXT = re.compile(r'\'(.+)|="(.+)"')
_AS_AMOUNT = re.compile(r"(\+?[0-9]{8,}|[0-9]{1,3}(?:[.,\s][0-9]{3}){3,})(?:[.,]00?)?")
_NUMBER = re.compile(r"""[\s'="+(\[]*(?:\d[\s().\[\]-]*){8,20}(?:,00?|"|@[a-z.]+)?""")
_DATE = re.compile(r"\d{4}[-.]\d\d[-.]\d\d|\d\d[-.]\d\d[-.]\d{4}")
# Google Contacts joins a contact's numbers with three colons.
_BETWEEN_NUMBERS = re.compile(r":::|[/;,|\n]| (?:or|ou|and|[oey]) ", re.IGNORECASE)
_ONLY_DIGITS = re.compile(r"[0-9\s+().\[\]-]*")


def looks_like_number(cell: str) -> bool:
    """Whether a cell was probably meant as a phone number, right or wrong."""
    if len(cell) > _LONGEST_CELL:
        return False
    text = without_typography(cell)
    return bool(SCIENTIFIC.fullmatch(text)) or all(map(_is_number, _split(text)))


def numbers_in(cell: str) -> list[str]:
    """At least one. A number that a spreadsheet has rounded stays in its scientific form."""
    if len(cell) > _LONGEST_CELL or _PLAIN.fullmatch(cell):
        return [cell]
    text = without_typography(cell)
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        text = kept[1] or kept[2]
    if SCIENTIFIC.fullmatch(text):
        exact = Decimal(text.replace(",", "."))
        return [str(exact) if exact.as_tuple().exponent == 0 else text]  # Every digit is there.
    if amount := _AS_AMOUNT.fullmatch(text):
        return [amount[1].replace(",", ".")]
    return _split(text)


def _split(text: str) -> list[str]:
    first, *others = _BETWEEN_NUMBERS.split(text)
    # A slash may also follow an area code, and words may say that the phone is a neighbour's.
    if others and _is_number(first) and all(map(_ONLY_DIGITS.fullmatch, others)):
        return [number for number in map(str.strip, (first, *others)) if number]
    return [text]


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and not _DATE.fullmatch(text.strip())
