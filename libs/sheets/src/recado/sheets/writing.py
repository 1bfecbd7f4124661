"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol

# A file must start with this mark, or Excel reads its UTF-8 in the computer's code page.
BOM = "\ufeff"

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
# An Excel that expects the other separator splits a quoted cell, and would run a formula within it.
_INNER_FORMULA = {
    separator: re.compile(
        rf'(?<=[{other}\t\r\n])(?=[ "]{{0,20}}(?:=|[-+@][^\s{other}]{{0,100}}[(|!]))'
    )
    for separator, other in ((",", ";"), (";", ","))
}
_SEMICOLON_DESPITE_A_POINT = ("CH", "LI")
_MANGLED_DIGITS = re.compile(r"[0-9]{12,}|0[0-9]+")


def separator_in(country: str | None) -> str:
    """Excel expects a semicolon in countries where the comma is the decimal mark."""
    if country is None:
        return ","
    try:
        decimal_mark = get_decimal_symbol(Locale.parse(f"und_{country}"))
    except (UnknownLocaleError, ValueError):
        return ","
    return ";" if decimal_mark == "," or country in _SEMICOLON_DESPITE_A_POINT else ","


def csv_chunk(rows: Iterable[Sequence[str]], separator: str = ",") -> str:
    """Whole lines of CSV, so that chunks can be streamed one after another.

    What a spreadsheet would run gets an apostrophe in front. Digits that it would round, or strip
    of leading zeros, get a tab behind, which programs drop as white space.
    """
    chunk = StringIO()
    writer = csv.writer(chunk, delimiter=separator)
    writer.writerows([_as_text(cell, separator) for cell in row] for row in rows)
    return chunk.getvalue()


def _as_text(cell: str, separator: str) -> str:
    if _MANGLED_DIGITS.fullmatch(cell):
        return cell + "\t"
    return ("'" if _FORMULA.match(cell) else "") + _INNER_FORMULA[separator].sub("'", cell)
