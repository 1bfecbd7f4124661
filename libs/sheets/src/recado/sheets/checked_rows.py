"""A list's judged rows, as a file that one process writes and another reads a chunk at a time.

The file has each row's values and not its message, which may be thousands of times as long.
"""

import struct
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from recado.contracts.limits import KIB
from recado.contracts.lists import WarningCode
from recado.domain.campaigns.recipients import Recipient, Rejected
from recado.sheets.list_cells import ListCells

_ROWS_PER_CHUNK = 500
_BYTES_PER_CHUNK = 256 * KIB
_LENGTH = struct.Struct(">I")


class Row(Struct, array_like=True, gc=False):
    row: int
    address: str
    values: dict[str, str]
    characters: int
    has_accents: bool
    warnings: tuple[WarningCode, ...]
    reference: str | None
    at: datetime | None
    digest: bytes


_read_chunk = msgspec.msgpack.Decoder(list[tuple[Row | None, Rejected | None]]).decode


class CheckedRows(Struct, frozen=True):
    """The rows, and what reading their file showed."""

    path: Path
    cells: ListCells
    encoding: str | None = None
    other_sheets: int = 0

    def write(self, rows: Iterable[Recipient | Rejected]) -> None:
        with self.path.open("wb") as file:
            for chunk in _in_chunks(map(msgspec.msgpack.encode, map(_without_text, rows))):
                packed = msgspec.msgpack.encode([msgspec.Raw(row) for row in chunk])
                file.write(_LENGTH.pack(len(packed)) + packed)

    def chunks(self) -> Iterator[list[Row | Rejected]]:
        with self.path.open("rb") as file:
            while length := file.read(_LENGTH.size):
                pairs = _read_chunk(file.read(*_LENGTH.unpack(length)))
                yield [row for pair in pairs for row in pair if row is not None]


def _without_text(it: Recipient | Rejected) -> tuple[Row | None, Rejected | None]:
    if isinstance(it, Rejected):
        return None, it
    values, size = dict(it.values), len(it.text)
    facts = it.has_accents, it.warnings, it.reference, it.at, it.digest
    return Row(it.row, it.address, values, size, *facts), None


def _in_chunks(rows: Iterable[bytes]) -> Iterator[list[bytes]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += len(row)
        if len(chunk) == _ROWS_PER_CHUNK or size > _BYTES_PER_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
