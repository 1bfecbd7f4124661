"""An uploaded CSV or XLSX file as rows of text."""

import os

from recado.contracts.limits import LIST_BYTES
from recado.domain.refusal import Refusal
from recado.sheets.delimited import read_delimited
from recado.sheets.limits import Table

_FORMAT_BY_SIGNATURE = {
    b"\xd0\xcf\x11\xe0": "xls",
    b"%PDF": "pdf",
    b"\x89PNG": "image",
    b"\xff\xd8\xff": "image",
    b"\x1f\x8b": "archive",
    b"{\\rtf": "rtf",
    b"<?xml": "xml",
    b"<html": "html",
    b"<!DOCTYPE": "html",
}
_FORMAT_NAMES = {
    "xls": "an old Excel file (.xls) or a password-protected workbook",
    "pdf": "a PDF",
    "image": "an image",
    "archive": "a compressed archive",
    "rtf": "a rich text document",
    "xml": "an XML document",
    "html": "a web page",
}


def read_table(data: bytes, *, country: str | None = None, encoding: str | None = None) -> Table:
    """The rows that are not empty, each with its number as a spreadsheet shows it.

    `country` decides how a workbook's short dates and decimal marks are written. A Refusal may
    come at any row, so nothing is certain until the last has been read.
    """
    if len(data) > LIST_BYTES:
        raise Refusal(
            "tooLarge",
            f"The file is over {LIST_BYTES >> 20} MiB. Split the list.",
            "fileTooLarge",
            field="file",
            most=LIST_BYTES,
        )
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        if encoding is not None:
            raise encoding_needs_csv()
        # openpyxl is slow to import, so only a workbook waits for it. It imports numpy where that
        # is installed, whose threads would each take 40 MiB of the worker's memory limit.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from recado.sheets.workbook import read_workbook

        return read_workbook(data, country)
    for signature, kind in _FORMAT_BY_SIGNATURE.items():
        if data.startswith(signature):
            raise Refusal(
                "invalidRequest",
                f"The file is {_FORMAT_NAMES[kind]}. Save the list as CSV, or as XLSX without "
                "a password.",
                "unsupportedFormat",
                field="file",
                format=kind,
            )
    return read_delimited(data, encoding)


def encoding_needs_csv() -> Refusal:
    return Refusal(
        "invalidRequest",
        "encoding: is only for a CSV file. Leave it out for a workbook or for JSON.",
        "encodingNeedsCsv",
        field="encoding",
    )
