"""A PNG that looks like a QR code. It encodes nothing, so no real phone can act on it."""

import base64
import random
import struct
import zlib

_MODULES = 29
_MARGIN = 4
_SCALE = 8


def qr_data_url(code: str) -> str:
    noise = random.Random(code)
    span = range(-_MARGIN, _MODULES + _MARGIN)
    # At one bit a pixel, a module is one byte wide. Each line starts with its filter type.
    lines = (bytes([0, *(0 if _is_dark(x, y, noise) else 255 for x in span)]) for y in span)
    side = len(span) * _SCALE
    png = (
        b"\x89PNG\r\n\x1a\n"
        + _chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
        + _chunk(b"IDAT", zlib.compress(b"".join(line * _SCALE for line in lines)))
        + _chunk(b"IEND", b"")
    )
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _is_dark(x: int, y: int, noise: random.Random) -> bool:
    if not (0 <= x < _MODULES and 0 <= y < _MODULES):
        return False
    for centre_x, centre_y in ((3, 3), (_MODULES - 4, 3), (3, _MODULES - 4)):
        if (ring := max(abs(x - centre_x), abs(y - centre_y))) <= 4:
            return ring not in (2, 4)
    return noise.random() < 0.5


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
