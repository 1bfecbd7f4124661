"""All the cells of a list's rows, kept on disk so that the rejected ones can be given back."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from recado.contracts.limits import MIB
from recado.domain.campaigns.list_entries import Entry

# A few bytes of a workbook or of sparse JSON can stand for far more, and later rows go without.
_MOST_BYTES = 64 * MIB
# A JSON list may have other keys in every item.
_MOST_ADDED_NAMES = 200
# A workbook's dates are a subclass of `str`.
_encode = msgspec.json.Encoder(enc_hook=str).encode


class ListCells(Struct, frozen=True):
    """The file has a line for each row, in the order of `names`."""

    path: Path
    names: list[str] = []

    def keep(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        usual = None
        with self.path.open("wb") as file:
            for entry in entries:
                if usual is None:
                    usual = entry.names
                    self.names.extend(map(str, usual))
                cells = () if file.tell() > _MOST_BYTES else entry.cells
                if cells and entry.names is not usual:
                    cells = self._in_order(entry, len(usual))
                file.write(_encode(cells) + b"\n")
                yield entry

    def lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from file

    def _in_order(self, entry: Entry, usual: int) -> Sequence[object]:
        by_name = dict(zip(entry.names, entry.cells, strict=True))
        cells = [by_name.pop(name, "") for name in self.names]
        added = list(by_name)[: usual + _MOST_ADDED_NAMES - len(self.names)]
        self.names.extend(added)
        return cells + [by_name[name] for name in added]


def cells_in(line: bytes) -> list[str]:
    return [_as_text(it) for it in msgspec.json.decode(line)]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else _encode(value).decode()
