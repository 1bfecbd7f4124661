"""An uploaded CSV or XLSX file as rows of text."""

import os

from recado.contracts.limits import LIST_BYTES
from recado.domain.refusal import Refusal, wrong_field
from recado.sheets.delimited import read_delimited
from recado.sheets.limits import Table
from recado.sheets.refusals import large_file, wrong_file

_OTHER_FORMATS = (
    (b"\xd0\xcf\x11\xe0", "xls", "an old Excel file (.xls) or a password-protected workbook"),
    (b"%PDF", "pdf", "a PDF"),
    ((b"\x89PNG", b"\xff\xd8\xff"), "image", "an image"),
    (b"\x1f\x8b", "archive", "a compressed archive"),
    (b"{\\rtf", "rtf", "a rich text document"),
    (b"<?xml", "xml", "an XML document"),
    ((b"<html", b"<!DOCTYPE"), "html", "a web page"),
)


def read_table(data: bytes, *, country: str | None = None, encoding: str | None = None) -> Table:
    """The rows that are not empty, each with its number as a spreadsheet shows it.

    `country` decides how a workbook's short dates and decimal marks are written. A Refusal may
    come at any row, so nothing is certain until the last has been read.
    """
    if len(data) > LIST_BYTES:
        detail = f"The file is over {LIST_BYTES >> 20} MiB. Split the list."
        raise large_file(detail, "fileTooLarge", most=LIST_BYTES)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        if encoding is not None:
            raise encoding_needs_csv()
        # openpyxl is slow to import, so only a workbook waits for it. It imports numpy where that
        # is installed, whose threads would each take 40 MiB of the worker's memory limit.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from recado.sheets.workbook import read_workbook

        return read_workbook(data, country)
    for signature, kind, name in _OTHER_FORMATS:
        if data.startswith(signature):
            detail = f"The file is {name}. Save the list as CSV, or as XLSX without a password."
            raise wrong_file(detail, "unsupportedFormat", format=kind)
    return read_delimited(data, encoding)


def encoding_needs_csv() -> Refusal:
    complaint = "is only for a CSV file. Leave it out for a workbook or for JSON."
    return wrong_field("encoding", complaint, "encodingNeedsCsv")
