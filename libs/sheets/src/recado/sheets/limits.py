"""How much of a file is read, whatever its format."""

from collections.abc import Iterable, Iterator

from recado.domain.number_column import HEADER_ROWS
from recado.domain.recipients import MAX_RECIPIENTS, too_many_recipients
from recado.domain.refusal import Refusal

Row = tuple[int, list[str]]

MAX_BYTES = 32 << 20
MAX_ROW_CHARACTERS = 1 << 20
_LAST_SPREADSHEET_ROW = 1 << 20


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Leaves room for titles and a header: the exact count is made once those are known."""
    filled = 0
    for seen, row in enumerate(rows, 1):
        if seen > _LAST_SPREADSHEET_ROW:
            raise Refusal("tooLarge", "The file has over a million rows. Delete the empty ones.")
        if "".join(row[1]).strip():
            filled += 1
            if filled > MAX_RECIPIENTS + HEADER_ROWS:
                raise too_many_recipients()
            yield row


def row_too_long(row: int) -> Refusal:
    return Refusal("tooLarge", f"Row {row} is over {MAX_ROW_CHARACTERS:,} characters long.")
