"""Small files whose first bytes say what they are."""

import base64
import hashlib

from recado.domain.gateway import FileToSend

PDF = b"%PDF-1.7\n" + bytes(range(256))
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
OGG = b"OggS" + bytes(range(256))


def encoded(content):
    return base64.b64encode(content).decode()


def m4a(*, index_first):
    def box(name, content):
        return (len(content) + 8).to_bytes(4) + name + content

    index, sound = box(b"moov", bytes(100)), box(b"mdat", bytes(range(256)) * 20)
    return box(b"ftyp", b"M4A \0\0\2\0M4A isomiso2") + (
        index + sound if index_first else sound + index
    )


def file_of(content):
    """Bytes as the gateway's client takes a file."""

    async def read(start, size):
        return content[start : start + size]

    return FileToSend(len(content), read, hashlib.sha256(content).hexdigest())
