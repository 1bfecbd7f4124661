"""Reads the first visible sheet of an XLSX workbook that holds a list, with openpyxl."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from openpyxl.cell import Cell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.datetime import to_excel

from recado.domain.campaigns.number_column import HEADER_ROWS, holds_a_list
from recado.domain.refusal import Refusal
from recado.sheets.cell_formats import CellFormats, format_codes
from recado.sheets.limits import MAX_ROW_CHARACTERS, Row, Table, filled_rows, row_too_long
from recado.sheets.package import MAX_UNPACKED_BYTES, Survey, checked_copy, unpacks_too_large
from recado.sheets.refusals import wrong_file

_MAX_PADDED_COLUMNS = 100
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
# openpyxl has no error of its own for a damaged file, and raises whatever its code runs into.
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, ExpatError, ParseError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


def read_workbook(data: bytes, country: str | None) -> Table:
    with _damage_refused():
        table = _first_list(_Workbook(data, country))

    def rows() -> Iterator[Row]:
        with _damage_refused():
            yield from table

    return replace(table, rows=rows())


class _Workbook:
    def __init__(self, data: bytes, country: str | None) -> None:
        copy, surveys = checked_copy(data)
        # These are the steps of `load_workbook` that a list needs. The others refuse a whole
        # workbook over a font or a print area, and it does not tell which part holds a sheet.
        reader: Any = ExcelReader(copy, read_only=True, data_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        sheets = list(reader.parser.find_sheets())
        # One large part, listed as thousands of sheets, would be parsed for each of them.
        if len({link.target for _, link in sheets}) < len(sheets):
            raise ValueError("two sheets share a part")
        paths = {it.Type.rpartition("/")[2]: it.target for it in reader.parser.rels.values()}
        self.shared_strings = surveys.get(paths.get("sharedStrings", "").lower(), Survey()).strings
        reader.shared_strings = self.shared_strings
        reader.read_worksheets()
        self.visible_sheets: list[tuple[Any, Survey]] = [
            (reader.wb[sheet.name], surveys[link.target.lower()])
            for sheet, link in sheets
            if sheet.state == "visible" and link.Type.endswith("/worksheet")
        ]
        has_styles = paths.get("styles", "").lower() in surveys
        codes = format_codes(reader.archive.read(paths["styles"])) if has_styles else []
        self._codes = _label_styles(reader.wb.worksheets[0], codes)
        self._epoch = reader.wb.epoch
        self._formats = CellFormats(country, self._epoch)
        self._size = 0

    def rows(self, sheet: Any, survey: Survey) -> Iterator[Row]:
        # Rows are as wide as the sheet, like a saved CSV, so a column needs no name to count.
        width = min(sheet.max_column or 0, _MAX_PADDED_COLUMNS)
        # Some programs declare too small a sheet, and openpyxl would stop at its edge.
        sheet.reset_dimensions()
        # Past the last row openpyxl would parse links and filters, and it rejects some of Excel's.
        for row, cells in enumerate(islice(sheet.iter_rows(), survey.last_row), 1):
            texts = ["" if cell.value is None else self._text(cell) for cell in cells]
            while texts and not texts[-1]:
                texts.pop()
            # A few bytes of XML can stand for a long shared string, or for thousands of gaps.
            row_size = sum(map(len, texts)) + 8 * texts.count("")
            if row_size > MAX_ROW_CHARACTERS:
                raise row_too_long(row)
            # openpyxl makes up each row and cell that the file skips, so the empty ones count too.
            self._size += row_size + 8 + len(cells) - len(texts)
            if self._size > MAX_UNPACKED_BYTES:
                raise unpacks_too_large()
            yield row, texts and texts + [""] * (width - len(texts))

    def _text(self, cell: Any) -> str:
        value = cell.value
        if isinstance(value, str):
            return _unescaped(value)
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        try:
            code = self._codes.get(cell.number_format, "General")
        except (IndexError, TypeError):  # The cell names a style that the workbook lacks.
            code = "General"
        if cell.data_type == "d":  # The file has this date as ISO 8601 text, and not as a number.
            value = to_excel(value, self._epoch)  # type: ignore[no-untyped-call]
        return self._formats.number(float(value), code)


def _label_styles(sheet: Any, codes: list[str]) -> dict[str, str]:
    """Gives each style a label as its `number_format`, and returns the real code for each label.

    Given the real codes, openpyxl takes any with a `d`, `m` or `s` for a date and converts the
    number, which loses it: `S/ 60.00` comes back as 59, and a phone number as `#VALUE!`.
    """
    labelled = {}
    for style in range(len(codes)):
        cell = Cell(sheet, row=1, column=1)
        cell.number_format = f"style {style}" if style else "General"
        # Asking for the id registers the style, and ids are given in order.
        labelled[cell.number_format] = codes[cell.style_id]
    return labelled


def _first_list(book: _Workbook) -> Table:
    first_filled = None
    sheets = iter(book.visible_sheets)
    for sheet, survey in sheets:
        rows = filled_rows(book.rows(sheet, survey))
        head = list(islice(rows, HEADER_ROWS))
        table = Table(chain(head, rows), hidden=survey.hidden)
        if holds_a_list([cells for _, cells in head]):
            at_least = survey.count_filled(book.shared_strings)
            others = _count_lists(filled_rows(book.rows(*other)) for other in sheets)
            return replace(table, at_least=at_least, other_sheets=others)
        if head and first_filled is None:
            first_filled = table
    # No sheet starts like a list, so the first that holds anything is read.
    return first_filled or Table(iter(()))


def _count_lists(sheets: Iterator[Iterator[Row]]) -> int:
    count = 0
    # Nothing is sent to these sheets, so a bad cell in one must not refuse the list.
    with suppress(Refusal, *_DAMAGE):
        for rows in sheets:
            count += holds_a_list([cells for _, cells in islice(rows, HEADER_ROWS)])
    return count


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise wrong_file(
            "The workbook is damaged, incomplete or password-protected. Open it and save it "
            "again as XLSX without a password, or as CSV.",
            "damagedWorkbook",
        ) from None


def _unescaped(text: str) -> str:
    """Excel writes control characters, such as a pasted carriage return, as `_x000D_`."""
    if "_x" not in text:
        return text
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).replace("\0", "")
