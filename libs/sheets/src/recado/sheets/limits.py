"""How much of a file is read, whatever its format."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from recado.contracts.limits import LIST_ROWS
from recado.domain.campaigns.list_entries import too_many_recipients
from recado.domain.campaigns.number_column import HEADER_ROWS
from recado.domain.refusal import Refusal
from recado.sheets.refusals import large_file

Row = tuple[int, list[str]]

MAX_ROW_CHARACTERS = 1 << 20
_LAST_SPREADSHEET_ROW = 1 << 20
# This bound leaves room for titles and a header. The exact count is made once those are known.
_MOST_FILLED = LIST_ROWS + HEADER_ROWS


@dataclass(frozen=True)
class Table:
    """A file's rows, which can be read once. `at_least` lets a long list be refused unread.

    `hidden` has the numbers of the hidden rows that hold a value. `other_sheets` counts a
    workbook's further lists, which are not read.
    """

    rows: Iterator[Row]
    at_least: int = 0
    encoding: str | None = None
    hidden: Container[int] = ()
    other_sheets: int = 0

    def __iter__(self) -> Iterator[Row]:
        return self.rows

    def __length_hint__(self) -> int:
        return self.at_least


def count_filled(rows: Iterable[object]) -> int:
    count = sum(1 for _ in islice(rows, _MOST_FILLED + 1))
    if count > _MOST_FILLED:
        raise too_many_recipients()
    return count


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    for seen, row in enumerate(rows, 1):
        if seen > _LAST_SPREADSHEET_ROW:
            detail = "The file has over a million rows. Delete the empty ones."
            raise large_file(detail, "tooManyRows", most=_LAST_SPREADSHEET_ROW)
        if "".join(row[1]).strip():
            yield row


def row_too_long(row: int) -> Refusal:
    detail = f"Row {row} is over {MAX_ROW_CHARACTERS:,} characters long."
    return large_file(detail, "rowTooLong", row=row, most=MAX_ROW_CHARACTERS)
