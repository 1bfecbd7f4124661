"""The first visible sheet of an XLSX workbook that holds a list.

python-calamine gives no number formats and holds a sheet as a dense grid; openpyxl puts no bound
on what a file unpacks into. So the few parts that a list needs are streamed here.
"""

import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from recado.domain.campaigns.number_column import HEADER_ROWS, holds_a_list
from recado.domain.refusal import Refusal
from recado.sheets.cell_formats import CellFormats
from recado.sheets.limits import Row, Table, count_filled, filled_rows
from recado.sheets.package import Attributes, Package
from recado.sheets.worksheet import SharedStrings, Sheet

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

    return replace(table, rows=rows())


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise Refusal(
            "invalidRequest",
            "The workbook is damaged, incomplete or password-protected. Open it and save it "
            "again as XLSX without a password, or as CSV.",
            "damagedWorkbook",
            field="file",
        ) from None


def _list_of(package: Package, country: str | None) -> Table:
    book = dict(_links(package, "").values()).get("officeDocument", "")
    if not posixpath.basename(book).startswith("workbook") or not book.endswith(".xml"):
        raise Refusal(
            "invalidRequest",
            "The file is a ZIP archive or a document (such as .ods, .numbers, .xlsb or .docx), "
            "not an XLSX workbook. Save the list as XLSX or CSV.",
            "unsupportedFormat",
            field="file",
            format="zip",
        )
    links = _links(package, book)
    parts = dict(links.values())
    visible, from_1904 = _visible_sheets(package, book)
    formats = CellFormats(country, from_1904=from_1904)
    if "styles" in parts and parts["styles"] in package:
        package.scan(parts["styles"], formats.on_style_element)
    shared = SharedStrings()
    if "sharedStrings" in parts and parts["sharedStrings"] in package:
        for _ in package.stream(parts["sharedStrings"], shared.on_start, shared.on_end):
            pass

    first_filled = None
    paths = (path for kind, path in map(links.__getitem__, visible) if kind == "worksheet")
    for path in paths:
        sheet = Sheet(shared, formats)
        rows = filled_rows(sheet.read(package, path))
        head = list(islice(rows, HEADER_ROWS))
        table = Table(chain(head, rows), hidden=sheet.hidden)
        if holds_a_list([cells for _, cells in head]):
            later = (Sheet(shared, formats).read(package, other) for other in paths)
            at_least = _count_rows(package, path, shared)
            return replace(table, at_least=at_least, other_sheets=_count_lists(later))
        if head and first_filled is None:
            first_filled = table
    # No sheet starts like a list, so there is nothing to choose by.
    return first_filled or Table(iter(()))


def _count_lists(sheets: Iterator[Iterator[Row]]) -> int:
    count = 0
    # These sheets are not sent to, so a fault in one must not refuse the list.
    with suppress(Refusal, *_DAMAGE):
        for rows in sheets:
            count += holds_a_list([cells for _, cells in islice(filled_rows(rows), HEADER_ROWS)])
    return count


def _count_rows(package: Package, path: str, shared: SharedStrings) -> int:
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
