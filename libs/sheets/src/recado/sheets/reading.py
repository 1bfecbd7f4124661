"""An uploaded CSV or XLSX file as rows of text."""

from recado.contracts.limits import LIST_BYTES
from recado.domain.refusal import Refusal
from recado.sheets.delimited import read_delimited
from recado.sheets.limits import Table
from recado.sheets.workbook import read_workbook

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or a password-protected workbook",
    b"%PDF": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x1f\x8b": "a compressed archive",
    b"{\\rtf": "a rich text document",
    b"<?xml": "an XML document",
    b"<html": "a web page",
    b"<!DOCTYPE": "a web page",
}


def read_table(data: bytes, *, country: str | None = None) -> Table:
    """The rows that are not empty, each with its number as a spreadsheet shows it.

    `country` decides how a workbook's short dates and decimal marks are written. A Refusal may
    come at any row, so nothing is certain until the last has been read.
    """
    if len(data) > LIST_BYTES:
        raise Refusal("tooLarge", f"The file is over {LIST_BYTES >> 20} MiB. Split the list.")
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return read_workbook(data, country)
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise Refusal(
                "invalidRequest",
                f"The file is {kind}. Save the list as CSV, or as XLSX without a password.",
            )
    return read_delimited(data)
