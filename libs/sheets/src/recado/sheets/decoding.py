"""A text file's bytes as text."""

import codecs
import re

import chardet

from recado.domain.refusal import Refusal, wrong_field
from recado.sheets.refusals import wrong_file

# Spreadsheets in the Americas and western Europe save in these. A list has too few accents to tell
# more apart: each further candidate would be chosen for some short Windows-1252 files.
_CANDIDATES = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp850")
# A few accents often score alike in two encodings, and Windows-1252 is by far the commoner.
_WEIGHTS: dict[str | None, float] = {"cp1252": 1.05}
# Python's codecs also include transforms, such as punycode, that no file is saved in.
_CHARACTER_SETS = re.compile(
    r"ascii|utf-(8|16|32).*|cp\d+|iso8859-\d+|mac-.+|koi8-.|tis-620|shift_jis|euc_..|gb.+|big5.*"
)
# These bytes are an accent in UTF-8. Any other encoding garbles them, as in "JoÃ£o".
_UTF_8_ACCENT = re.compile(rb"\xc3(?<=[a-z]\xc3)[\xa1-\xbf]")
_USUAL_NAMES = {"ascii": "utf-8", "utf-8-sig": "utf-8", "cp1252": "windows-1252"}


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of the encoding that it was read in."""
    codec = _codec_named(encoding) if encoding else _detected(data)
    try:
        text = data.decode(codec).removeprefix("\ufeff")
    except UnicodeError:
        if encoding is None:
            raise _not_text() from None
        complaint = f"the file is not in {encoding}. Name another, or leave the field out."
        raise wrong_field("encoding", complaint, "wrongEncoding", encoding=encoding) from None
    if "\0" in text:
        raise _not_text()
    if encoding is None and not codec.startswith("utf") and _UTF_8_ACCENT.search(data):
        raise wrong_file(
            "The file is partly in UTF-8 and partly not, so some accents would arrive garbled. "
            "Save it again as CSV UTF-8 or as XLSX.",
            "mixedEncodings",
        )
    return text, _USUAL_NAMES.get(codec, codec)


def _detected(data: bytes) -> str:
    # The only accent may be in the last row, so the whole file is examined. As the very last byte
    # it would pass for the start of a UTF-8 character, so line ends follow it.
    ended = data + b"\n\n"
    ranking = chardet.detect_all(
        ended, max_bytes=len(ended), include_encodings=_CANDIDATES, compat_names=False
    )
    found = max(ranking, key=lambda it: it["confidence"] * _WEIGHTS.get(it["encoding"], 1))
    if found["encoding"] is None:
        raise _not_text()
    return found["encoding"]


def _codec_named(encoding: str) -> str:
    try:
        codec = codecs.lookup(encoding).name
    except LookupError:
        codec = ""
    if not _CHARACTER_SETS.fullmatch(codec):
        complaint = "give a name such as utf-8, windows-1252, cp850 or macintosh."
        raise wrong_field("encoding", complaint, "unknownEncoding")
    return codec


def _not_text() -> Refusal:
    return wrong_file(
        "The file is not text in a known encoding, or holds a NUL character. Save the list as "
        "CSV UTF-8 or as XLSX, or name its encoding.",
        "notText",
    )
