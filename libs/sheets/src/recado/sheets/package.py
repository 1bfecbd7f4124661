"""Checks a workbook's ZIP archive, and makes the copy of it that openpyxl reads.

openpyxl puts no bound on what a file unpacks into, and expands XML entities. Its read-only mode
also cannot say which rows are hidden, or count the filled ones without reading every cell, and it
loads the shared strings whole. One pass over the XML, while it is copied, makes up for these.
"""

import re
from array import array
from collections.abc import Iterator
from io import BytesIO
from typing import IO
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

from recado.domain.refusal import Refusal
from recado.sheets.limits import MAX_ROW_CHARACTERS, count_filled, row_too_long
from recado.sheets.refusals import large_file, wrong_file

MAX_UNPACKED_BYTES = 256 << 20
_MAX_SHARED_BYTES = 64 << 20
_MAX_PARTS = 10_000
# openpyxl builds a tree of a whole part, except that it takes a sheet's rows one at a time.
_MAX_TREE_BYTES = 16 << 20
_MAX_TAG_BYTES = 1 << 20
_MAX_NAMES = 2_000
_MAX_DEPTH = 100
_CHUNK_BYTES = 1 << 16

_UNUSED_PART = re.compile(
    r"docProps/|customXml/|xl/(worksheets/_rels|calc|chart|comments|drawing|external|pivot|theme)"
)
_ROW_ATTRIBUTES = re.compile(rb'(<row r="[0-9]+") [^<>]*?(/?>)')
_STRICT_NAMESPACES = {
    "http://purl.oclc.org/ooxml/spreadsheetml/main": SHEET_MAIN_NS,
    "http://purl.oclc.org/ooxml/officeDocument/relationships": REL_NS,
}


class SharedStrings:
    """A workbook's texts, packed end to end.

    openpyxl's own list of them outgrows the worker's memory at 200,000 rows of eight texts.
    """

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._ends = array("I", [0])

    def __getitem__(self, index: int) -> str:
        return self._bytes[self._ends[index] : self._ends[index + 1]].decode()

    def add(self, text: str) -> None:
        self._bytes += text.encode()

    def finish_one(self) -> None:
        self._ends.append(len(self._bytes))
        if len(self._bytes) + self._ends.itemsize * len(self._ends) > _MAX_SHARED_BYTES:
            raise unpacks_too_large()


class Survey:
    """Checks one part's XML, and notes what it holds: a sheet's rows, or the shared strings."""

    def __init__(self) -> None:
        self.strings = SharedStrings()
        self.last_row = 0
        self.hidden: set[int] = set()
        # Each row with a value has one entry: a shared string's index, or -1 for any other value.
        self._samples = array("i")
        self._is_hidden = self._is_shared = False
        self._within = self._place = ""
        self._text: list[str] = []
        self._depth = self._row_characters = self._tree_bytes = 0

    def count_filled(self, shared: SharedStrings) -> int:
        """Counts the rows that certainly hold a value. A shared string may be blank."""
        return count_filled(it for it in self._samples if it < 0 or shared[it].strip())

    def checked_chunks(self, xml: IO[bytes]) -> Iterator[bytes]:
        names: dict[str, str] = {}
        parser = expat.ParserCreate(intern=names)
        parser.buffer_text = True
        parser.StartElementHandler = self._on_start
        parser.EndElementHandler = self._on_end
        parser.CharacterDataHandler = self._text.append
        parser.StartDoctypeDeclHandler = _refuse_doctype
        while chunk := xml.read(_CHUNK_BYTES):
            self._tree_bytes += len(chunk)
            parser.Parse(chunk)
            unfinished = xml.tell() - parser.CurrentByteIndex + sum(map(len, self._text))
            too_long = unfinished > _MAX_TAG_BYTES or self._tree_bytes > _MAX_TREE_BYTES
            if too_long or self._depth > _MAX_DEPTH or len(names) > _MAX_NAMES:
                raise unpacks_too_large()
            yield chunk
        parser.Parse(b"", True)

    def _on_start(self, name: str, attributes: dict[str, str]) -> None:
        element = name.rpartition(":")[2]
        self._depth += 1
        self._text.clear()
        # openpyxl would silently drop a row or a cell that is out of order, so it is refused.
        if element == "c":
            self._is_shared = attributes.get("t") == "s"
            # Within a row, a place such as Z7 comes before any longer one, such as AA7.
            before, self._place = self._place, attributes.get("r", "")
            if self._place and (len(self._place), self._place) <= (len(before), before):
                raise ValueError("a cell is out of order")
        elif element == "row":
            row = int(attributes.get("r", self.last_row + 1))
            if row <= self.last_row:
                raise ValueError("a row is out of order")
            self.last_row, self._place, self._row_characters = row, "", 0
            # A filter and a collapsed group hide rows in the same way.
            self._is_hidden = attributes.get("hidden") in ("1", "true")
        elif element in ("si", "rPh"):
            self._within = element

    def _on_end(self, name: str) -> None:
        element, text = name.rpartition(":")[2], "".join(self._text)
        self._depth -= 1
        self._text.clear()
        if element in ("row", "si"):
            self._tree_bytes = 0
        if element == "si":
            self.strings.finish_one()
        elif element == "t" and self._within:
            # A string's pronunciation, `rPh`, follows its text and is no part of it.
            self.strings.add(text if self._within == "si" else "")
        elif element in ("v", "t") and text.strip():
            self._on_value(text)

    def _on_value(self, text: str) -> None:
        if not self._row_characters:
            self._samples.append(int(text) if self._is_shared else -1)
            if self._is_hidden:
                self.hidden.add(self.last_row)
        self._row_characters += len(text)
        if self._row_characters > MAX_ROW_CHARACTERS:
            raise row_too_long(self.last_row)


def checked_copy(data: bytes) -> tuple[BytesIO, dict[str, Survey]]:
    """Returns an archive of the parts that a list needs, and their surveys by lower-case path."""
    if data.count(b"PK\x01\x02") > _MAX_PARTS:
        raise unpacks_too_large()
    source, copy = ZipFile(BytesIO(data)), BytesIO()
    parts = {
        part.filename: part
        for part in source.infolist()
        if part.filename.endswith((".xml", ".rels")) and not _UNUSED_PART.match(part.filename)
    }
    if not any(re.search(r"(^|/)workbook[^/]*\.xml$", path) for path in parts):
        raise wrong_file(
            "The file is a ZIP archive or a document (such as .ods, .numbers, .xlsb or .docx), "
            "not an XLSX workbook. Save the list as XLSX or CSV.",
            "unsupportedFormat",
            format="zip",
        )
    # zipfile reads no further than a part's declared size, so the sizes can be trusted.
    if sum(part.file_size for part in parts.values()) > MAX_UNPACKED_BYTES:
        raise unpacks_too_large()
    surveys = {path.lower(): Survey() for path in parts}
    with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as target:
        for path, part in parts.items():
            if part.flag_bits & 1 or part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BadZipFile("encrypted, or packed as no workbook is")
            with source.open(part) as xml, target.open(path, "w") as written:
                written.writelines(map(_adapted, surveys[path.lower()].checked_chunks(xml)))
    return copy, surveys


def _adapted(chunk: bytes) -> bytes:
    # openpyxl does not know the namespaces of Excel's "Strict Open XML Spreadsheet".
    for strict, usual in _STRICT_NAMESPACES.items():
        chunk = chunk.replace(strict.encode(), usual.encode())
    # openpyxl keeps each row's attributes, which for 200,000 rows from LibreOffice take 150 MiB.
    return _ROW_ATTRIBUTES.sub(rb"\1\2", chunk)


def unpacks_too_large() -> Refusal:
    return large_file(
        "The workbook holds too much once unpacked. Keep only the rows and columns that the "
        "message needs, or save it as CSV.",
        "workbookTooLarge",
    )


def _refuse_doctype(*_: object) -> None:
    raise expat.ExpatError("a workbook has no document type, whose entities could expand unbounded")
