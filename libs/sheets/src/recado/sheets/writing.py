"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO

# Goes before a file's first chunk. Without it, Excel reads UTF-8 as the computer's code page.
BOM = "\ufeff"

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
# Where the list separator is a semicolon, Excel ignores these quotes and starts cells mid-text.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]{0,20}(?:=|[-+@][^\s;]{0,100}[(|!]))')
_MANGLED_DIGITS = re.compile(r"[0-9]{12,}|0[0-9]+")


def csv_chunk(rows: Iterable[Sequence[str]]) -> str:
    """Whole lines of CSV, so that chunks can be streamed one after another.

    What a spreadsheet would run gets an apostrophe in front. Digits that it would round, or strip
    of leading zeros, get a tab behind, which programs drop as white space.
    """
    chunk = StringIO()
    csv.writer(chunk).writerows(map(_as_text, row) for row in rows)
    return chunk.getvalue()


def _as_text(cell: str) -> str:
    if _MANGLED_DIGITS.fullmatch(cell):
        return cell + "\t"
    return ("'" if _FORMULA.match(cell) else "") + _INNER_FORMULA.sub("'", cell)
