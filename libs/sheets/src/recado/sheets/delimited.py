"""CSV, with whichever separator the spreadsheet that saved it prefers."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from recado.domain.campaigns.number_cells import looks_like_number
from recado.domain.campaigns.number_column import HEADER_ROWS
from recado.domain.refusal import Refusal
from recado.sheets.decoding import decode
from recado.sheets.limits import (
    MAX_ROW_CHARACTERS,
    Row,
    Table,
    count_filled,
    filled_rows,
    row_too_long,
)
from recado.sheets.refusals import wrong_file

# A tie goes to the earliest, which is the least likely to be part of a name or an amount.
_SEPARATORS = "\t;|,"
_SINGLE_COLUMN = "\x1f"
_DECLARATION = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t ]*(?:\r\n?|\n)', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_SAMPLE_CHARACTERS = 1 << 18


def read_delimited(data: bytes, encoding: str | None) -> Table:
    text, encoding = decode(data, encoding)
    if declared := _DECLARATION.match(text):
        # Excel hides this line, so row 1 is the next.
        start, separator = declared.end(), declared[1]
    else:
        start, separator = 0, _separator_of(text[:_SAMPLE_CHARACTERS])
    # Counting is far cheaper than judging the rows, so a bad or long file is refused early.
    count = count_filled(filled_rows(_rows(text, separator, start)))
    return Table(filled_rows(_rows(text, separator, start)), count, encoding)


def _rows(text: str, separator: str, start: int = 0, *, strict: bool = True) -> Iterator[Row]:
    row, row_start, position = 1, start, start

    def lines() -> Iterator[str]:
        nonlocal position
        for line in _LINE.finditer(text, start):
            position = line.end()
            if position - row_start > MAX_ROW_CHARACTERS:
                raise row_too_long(row)
            yield line[0]

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict):
            yield row, cells
            row, row_start = row + 1, position
    except csv.Error:
        raise wrong_file(
            f"Row {row} has a quote that is not closed at the end of its cell, or a cell of over "
            f'{csv.field_size_limit():,} characters. Close the quote, and write one inside as "".',
            "unclosedQuote",
            row=row,
        ) from None


def _separator_of(sample: str) -> str:
    """The separator that leaves a phone number alone in a cell in the most rows."""
    return max((_SINGLE_COLUMN, *_SEPARATORS), key=lambda separator: _fit(sample, separator))


def _fit(sample: str, separator: str) -> tuple[int, int]:
    rows: list[list[str]] = []
    with suppress(Refusal):  # Under the wrong separator, quotes need not pair up.
        for _, cells in islice(filled_rows(_rows(sample, separator, strict=False)), HEADER_ROWS):
            rows.append(cells)
    numbered = [index for index, cells in enumerate(rows) if any(map(looks_like_number, cells))]
    from_header = rows[max(numbered[0] - 1, 0) :] if numbered else rows
    split = [len(cells) > 1 for cells in from_header]
    if separator != _SINGLE_COLUMN and 2 * sum(split) <= len(split) and split[:2] != [True, True]:
        return -1, 0  # The character only occurs within a few cells of a single column.
    return len(numbered), sum(split)
