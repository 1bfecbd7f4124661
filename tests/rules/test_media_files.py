import pytest

from recado.domain.contents import Media
from recado.domain.media.filenames import document_name
from recado.domain.media.media_files import fault_of_fetched, is_audio
from tests.support.files import OGG, PDF, m4a

PAGE = b"\n<!DOCTYPE html><title>Sign in</title>"


@pytest.mark.parametrize(
    ("given", "declared", "url", "found", "expected"),
    [
        (None, None, None, None, "document.bin"),
        (None, None, None, "application/pdf", "document.pdf"),
        (None, "application/octet-stream", None, "application/pdf", "document.pdf"),
        ("Invoice 12.2026", "Application/PDF; x=1", None, None, "Invoice 12.2026.pdf"),
        ("list.CSV", "application/vnd.ms-excel", None, None, "list.CSV"),
        ("plan.dwg", None, None, "application/zip", "plan.dwg"),
        (None, None, "https://files.example/nota%20fiscal.pdf?s=1", None, "nota fiscal.pdf"),
        ("Invoice", None, "https://files.example/1.pdf", "text/plain", "Invoice.pdf"),
        (None, None, "https://files.example/bill.php?id=1", "application/pdf", "bill.php.pdf"),
    ],
)
def test_a_document_is_named_so_that_it_keeps_a_type(given, declared, url, found, expected):
    assert document_name(given, declared, url, found) == expected


@pytest.mark.parametrize(
    "head",
    [
        OGG,
        m4a(index_first=False),
        b"ID3\4\0",
        b"\xff\xe3\x18\xc4",
        b"#!AMR\n<",
        b"RIFF\0\0\0\0WAVEfmt ",
    ],
    ids=lambda head: head[:4].hex(),
)
def test_recordings_are_audio(head):
    assert is_audio(head)


@pytest.mark.parametrize(
    "head",
    [PDF, PAGE, b"hi", b"\xff\xd8\xff\xe0", "hi".encode("utf-16"), b"\xff"],
    ids=lambda head: head[:4].hex(),
)
def test_other_files_are_not(head):
    assert not is_audio(head)


@pytest.mark.parametrize(
    ("media", "head", "is_usable"),
    [
        (Media(type="document", url="https://files.example/bill.pdf"), PAGE, False),
        (Media(type="document", url="https://files.example/bill?id=1"), PAGE, False),
        (Media(type="image", url="https://files.example/1"), PAGE, False),
        (Media(type="document", url="https://files.example/bill.pdf"), PDF, True),
        (Media(type="document", url="https://files.example/terms.html"), PAGE, True),
        (Media(type="document", url="https://files.example/1", mime_type="text/html"), PAGE, True),
    ],
)
def test_a_web_page_is_no_file_unless_one_was_asked_for(media, head, is_usable):
    assert (fault_of_fetched(media, head, "text/html") is None) == is_usable
