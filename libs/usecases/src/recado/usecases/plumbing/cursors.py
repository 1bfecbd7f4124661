"""The opaque texts with which a caller asks for a next page."""

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from zlib import crc32

from recado.domain.refusal import wrong_field


class Cursors:
    """Each holds `count` numbers, and a check sum that catches a cursor of another tenant."""

    def __init__(self, field: str, count: int) -> None:
        self._field = field
        self._shape = struct.Struct(f">{count}q")

    def write(self, tenant: str, *numbers: int) -> str:
        packed = self._shape.pack(*numbers)
        check = crc32(tenant.encode() + packed).to_bytes(4)
        return urlsafe_b64encode(packed + check).decode().rstrip("=")

    def read(self, tenant: str, cursor: str) -> tuple[int, ...]:
        with suppress(ValueError, struct.error):
            numbers = self._shape.unpack_from(urlsafe_b64decode(cursor + "=="))
            if self.write(tenant, *numbers) == cursor and all(0 <= it < 2**62 for it in numbers):
                return numbers
        raise wrong_field(self._field, "give the meta.next of an earlier page.", "wrongFormat")
