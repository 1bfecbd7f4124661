"""The cells of one sheet of a workbook, as rows of text."""

import re
from array import array
from collections.abc import Iterator
from functools import lru_cache

from recado.sheets.cell_formats import CellFormats
from recado.sheets.limits import MAX_ROW_CHARACTERS, Row, row_too_long
from recado.sheets.package import MAX_UNPACKED_BYTES, Attributes, Package, unpacks_too_large

_MAX_SHARED_BYTES = 64 << 20
_MAX_COLUMNS = 16_384
_MAX_PADDED_COLUMNS = 100
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")


class SharedStrings:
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


class Sheet:
    def __init__(self, shared: SharedStrings, formats: CellFormats) -> None:
        self.hidden: set[int] = set()
        self._ready: list[Row] = []
        self._shared = shared
        self._formats = formats
        self._width = 0
        self._row = 0
        self._is_hidden = False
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
        elif element == "is":
            self._value = ""  # Some programs write the same text as a value first.
        elif element == "row":
            self._row = int(attributes.get("r", self._row + 1))
            self._cells, self._column, self._row_size = [], -1, 0
            # A filter and a collapsed group hide rows in the same way.
            self._is_hidden = attributes.get("hidden") in ("1", "true")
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
                return self._formats.number(self._value, int(self._cell.get("s") or 0))
            case "d":
                return self._formats.iso_date(self._value, int(self._cell.get("s") or 0))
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
        if self._is_hidden and any(map(str.strip, self._cells)):
            self.hidden.add(self._row)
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
