"""A file that came with a request, and the base64 that it may have come as."""

import binascii
import hashlib
import re
from io import BytesIO
from pathlib import Path
from typing import IO

from msgspec import Struct

from recado.domain.media.media_files import HEAD_BYTES
from recado.domain.refusal import wrong_field

DATA_URL = re.compile(r"data:([\w.+/-]{0,100})(?:;[\w=.+ -]{1,100}){0,4};base64,")
_URL = re.compile(r"\s*[a-zA-Z][a-zA-Z0-9+.-]{0,30}:")
_CHARACTERS_PER_STEP = 1 << 18


class Upload(Struct, frozen=True):
    """A small file is in memory, and a large one waits on disk."""

    content: bytes | Path
    sha256: str
    size: int
    head: bytes

    def open(self) -> IO[bytes]:
        return _opened(self.content)


def upload_of(content: bytes | Path) -> Upload:
    digest = hashlib.sha256()
    with _opened(content) as file:
        head = piece = file.read(HEAD_BYTES)
        while piece:
            digest.update(piece)
            piece = file.read(_CHARACTERS_PER_STEP)
        return Upload(content, digest.hexdigest(), file.tell(), head)


def is_address(source: str) -> bool:
    return bool(_URL.match(source)) and not DATA_URL.match(source)


def decode_into(file: IO[bytes], source: str, field: str) -> None:
    """Takes base64, which may be broken into lines, or a data URL."""
    header, rest = DATA_URL.match(source), ""
    try:
        for at in range(header.end() if header else 0, len(source), _CHARACTERS_PER_STEP):
            text = rest + "".join(source[at : at + _CHARACTERS_PER_STEP].split())
            # The last group stays behind, since only that one may be padded.
            whole = max(0, len(text.rstrip("=")) - 1) // 4 * 4
            if "=" in text[:whole]:
                raise ValueError
            file.write(binascii.a2b_base64(text[:whole], strict_mode=True))
            rest = text[whole:][:8]
        file.write(binascii.a2b_base64(rest, strict_mode=True))
    except ValueError:
        raise wrong_field(field, "give an http(s) address, or base64.", "notUrlOrBase64") from None


def _opened(content: bytes | Path) -> IO[bytes]:
    return BytesIO(content) if isinstance(content, bytes) else content.open("rb")
