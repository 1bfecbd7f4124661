"""The first visible sheet of an XLSX workbook that holds a list.

python-calamine gives no number formats and holds a sheet as a dense grid; openpyxl puts no bound
on what a file unpacks into. So the few parts that a list needs are streamed here.
"""

import posixpath
import re
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from recado.domain.number_column import HEADER_ROWS, holds_a_list
from recado.domain.refusal import Refusal
from recado.sheets.cell_formats import CellFormats
from recado.sheets.limits import (
    MAX_ROW_CHARACTERS,
    Row,
    Table,
    count_filled,
    filled_rows,
    row_too_long,
)
from recado.sheets.package import MAX_UNPACKED_BYTES, Attributes, Package, unpacks_too_large

_MAX_SHARED_BYTES = 64 << 20
_MAX_COLUMNS = 16_384
_MAX_PADDED_COLUMNS = 100
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_ROW_END = re.compile(rb"</(?:\w{1,20}:)?row>")
_VALUE = re.compile(rb"<(?:\w{1,20}:)?[vt](?: [^<>]{0,40})?>([0-9]{1,20}|[A-Za-z(+])")
_DAMAGE = (
    BadZipFile,
    ExpatError,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    NotImplementedError,
)


def read_workbook(data: bytes, country: str | None) -> Table:
    with _damage_refused():
        table = _list_of(Package(data), country)

    def rows() -> Iterator[Row]:
        with _damage_refused():
            yield from table

    return Table(rows(), table.at_least)


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise Refusal(
            "invalidRequest",
            "The workbook is damaged, incomplete or password-protected. Open it and save it "
            "again as XLSX without a password, or as CSV.",
        ) from None


def _list_of(package: Package, country: str | None) -> Table:
    book = dict(_links(package, "").values()).get("officeDocument", "")
    if not posixpath.basename(book).startswith("workbook") or not book.endswith(".xml"):
        raise Refusal(
            "invalidRequest",
            "The file is a ZIP archive or a document (such as .ods, .numbers, .xlsb or .docx), "
            "not an XLSX workbook. Save the list as XLSX or CSV.",
        )
    links = _links(package, book)
    parts = dict(links.values())
    visible, from_1904 = _visible_sheets(package, book)
    formats = CellFormats(country, from_1904=from_1904)
    if "styles" in parts and parts["styles"] in package:
        package.scan(parts["styles"], formats.on_style_element)
    shared = _SharedStrings()
    if "sharedStrings" in parts and parts["sharedStrings"] in package:
        for _ in package.stream(parts["sharedStrings"], shared.on_start, shared.on_end):
            pass

    first_filled = None
    for path in (path for kind, path in map(links.__getitem__, visible) if kind == "worksheet"):
        rows = filled_rows(_Sheet(shared, formats).read(package, path))
        head = list(islice(rows, HEADER_ROWS))
        if holds_a_list([cells for _, cells in head]):
            return Table(chain(head, rows), _count_rows(package, path, shared))
        if head and first_filled is None:
            first_filled = Table(chain(head, rows))
    # No sheet starts like a list, so there is nothing to choose by.
    return first_filled or Table(iter(()))


def _count_rows(package: Package, path: str, shared: "_SharedStrings") -> int:
    """The rows that certainly hold a value. Unparsed, they take a fraction of the time."""

    def is_filled(row: bytes) -> bool:
        values = (found[1] for found in _VALUE.finditer(row))
        return any(not (it.isdigit() and shared.is_blank(int(it))) for it in values)

    return count_filled(row for row in package.split(path, _ROW_END) if is_filled(row))


def _links(package: Package, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that `part` refers to, by the id it uses."""
    folder, name = posixpath.split(part)
    links = {}

    def on_start(element: str, attributes: Attributes) -> None:
        if element == "Relationship":
            path = posixpath.normpath(posixpath.join(folder, attributes["Target"])).lstrip("/")
            links[attributes["Id"]] = posixpath.basename(attributes["Type"]), path

    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) in package:
        package.scan(listing, on_start)
    return links


def _visible_sheets(package: Package, book: str) -> tuple[list[str], bool]:
    """Their link ids, and whether dates count from 1904."""
    sheets: list[str] = []
    from_1904 = False

    def on_start(element: str, attributes: Attributes) -> None:
        nonlocal from_1904
        if element == "sheet" and attributes.get("state", "visible") == "visible":
            sheets.extend(value for key, value in attributes.items() if key.endswith(":id"))
        elif element == "workbookPr" and attributes.get("date1904") in ("1", "true"):
            from_1904 = True

    package.scan(book, on_start)
    return sheets, from_1904


class _SharedStrings:
    """Packed end to end: a million small `str` objects would take several times the memory."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._ends = array("I", [0])
        self._in_pronunciation = False

    def __getitem__(self, index: int) -> str:
        return self._bytes[self._ends[index] : self._ends[index + 1]].decode()

    def is_blank(self, index: int) -> bool:
        return index + 1 < len(self._ends) and not self[index].strip()

    def on_start(self, element: str, attributes: Attributes) -> None:
        if element == "rPh":
            self._in_pronunciation = True

    def on_end(self, element: str, text: str) -> None:
        if element == "t" and not self._in_pronunciation:
            self._bytes += _unescaped(text).encode()
        elif element == "si":
            self._ends.append(len(self._bytes))
        elif element == "rPh":
            self._in_pronunciation = False
        if len(self._bytes) + self._ends.itemsize * len(self._ends) > _MAX_SHARED_BYTES:
            raise unpacks_too_large()


class _Sheet:
    def __init__(self, shared: _SharedStrings, formats: CellFormats) -> None:
        self._ready: list[Row] = []
        self._shared = shared
        self._formats = formats
        self._width = 0
        self._row = 0
        self._cells: list[str] = []
        self._column = -1
        self._cell: Attributes = {}
        self._value = ""
        # A few bytes of XML can stand for a long shared string, or for thousands of empty cells.
        self._row_size = self._ready_size = self._size = 0

    def read(self, package: Package, path: str) -> Iterator[Row]:
        for _ in package.stream(path, self.on_start, self.on_end):
            yield from self._ready
            self._ready.clear()

    def on_start(self, element: str, attributes: Attributes) -> None:
        if element == "c":
            self._cell, self._value = attributes, ""
            place = attributes.get("r")
            self._column = _column_of(place) if place else self._column + 1
        elif element == "row":
            self._row = int(attributes.get("r", self._row + 1))
            self._cells, self._column, self._row_size = [], -1, 0
        elif element == "dimension":
            corner = attributes.get("ref", "").rpartition(":")[2]
            self._width = min(_column_of(corner) + 1, _MAX_PADDED_COLUMNS)

    def on_end(self, element: str, text: str) -> None:
        if element == "v" or element == "t":
            self._value += text
            if len(self._value) > MAX_ROW_CHARACTERS:
                raise row_too_long(self._row)
        elif element == "c":
            if self._value:
                self._put(self._text())
        elif element == "row":
            self._end_row()

    def _text(self) -> str:
        match self._cell.get("t", "n"):
            case "s":
                return self._shared[int(self._value)]
            case "n":
                return self._formats.number(self._value, int(self._cell.get("s", 0)))
            case "d":
                return self._formats.iso_date(self._value, int(self._cell.get("s", 0)))
            case "b":
                return "TRUE" if self._value in ("1", "true") else "FALSE"
            case _:
                return _unescaped(self._value)

    def _put(self, text: str) -> None:
        gap = self._column - len(self._cells)
        if gap < 0 or self._column >= _MAX_COLUMNS:
            raise ValueError("a cell is out of place")
        if gap:
            self._cells += [""] * gap
        self._cells.append(text)
        self._row_size += len(text) + 8 * gap
        if self._row_size > MAX_ROW_CHARACTERS:
            raise row_too_long(self._row)

    def _end_row(self) -> None:
        self._size += self._row_size
        self._ready_size = self._row_size + (self._ready_size if self._ready else 0)
        if self._size > MAX_UNPACKED_BYTES or self._ready_size > _MAX_SHARED_BYTES:
            raise unpacks_too_large()
        # As wide as the sheet, like a saved CSV: a column needs no name to belong to the table.
        self._ready.append((self._row, self._cells + [""] * (self._width - len(self._cells))))


def _column_of(place: str) -> int:
    return _column_index(place.rstrip("0123456789$")[-4:])


@lru_cache(maxsize=1024)
def _column_index(letters: str) -> int:
    number = 0
    for letter in letters.upper().lstrip("$"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _unescaped(text: str) -> str:
    """Excel writes control characters, such as a pasted carriage return, as `_x000D_`."""
    if "_x" not in text:
        return text
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).replace("\0", "")
