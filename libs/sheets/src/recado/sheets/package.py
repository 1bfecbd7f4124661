"""The zipped XML parts of a workbook, read as streams in bounded memory."""

import re
from collections.abc import Callable, Iterator
from io import BytesIO
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from recado.domain.refusal import Refusal

MAX_UNPACKED_BYTES = 256 << 20
_MAX_INDEX_BYTES = 16 << 20
_MAX_PARTS = 10_000
_MAX_TAG_BYTES = 1 << 20
_MAX_NAMES = 2_000
_MAX_DEPTH = 100
_CHUNK_BYTES = 1 << 16

Attributes = dict[str, str]


class _LocalNames(dict[str, str]):
    """Names without their prefix, which differs between the programs that write workbooks."""

    def __missing__(self, name: str) -> str:
        self[name] = local = name.rpartition(":")[2]
        return local


class Package:
    def __init__(self, data: bytes) -> None:
        if data.count(b"PK\x01\x02") > _MAX_PARTS:
            raise unpacks_too_large()
        self._zip = ZipFile(BytesIO(data))
        self._parts = {part.filename.lower(): part for part in self._zip.infolist()}
        self._unpacked = 0

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._parts

    def scan(self, path: str, on_start: Callable[[str, Attributes], None]) -> None:
        """Visits each element of one of the small parts that describe the workbook."""
        if self._parts[path.lower()].file_size > _MAX_INDEX_BYTES:
            raise unpacks_too_large()
        for _ in self.stream(path, on_start, lambda name, text: None):
            pass

    def split(self, path: str, separator: re.Pattern[bytes]) -> Iterator[bytes]:
        """The unparsed bytes before each separator, of a part that `stream` has let through."""
        rest = b""
        with self._zip.open(self._parts[path.lower()]) as source:
            while chunk := source.read(_CHUNK_BYTES):
                *pieces, rest = separator.split(rest[-_CHUNK_BYTES:] + chunk)
                yield from pieces

    def stream(
        self,
        path: str,
        on_start: Callable[[str, Attributes], None],
        on_end: Callable[[str, str], None],
    ) -> Iterator[None]:
        """Visits each element, pausing after each chunk. `on_end` gets a leaf element's text."""
        part = self._parts[path.lower()]
        if part.flag_bits & 1 or part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadZipFile("encrypted, or packed as no workbook is")
        # zipfile reads no further than the declared size, so that can be trusted.
        self._unpacked += part.file_size
        if self._unpacked > MAX_UNPACKED_BYTES:
            raise unpacks_too_large()

        local = _LocalNames()
        text: list[str] = []
        depth = 0

        def start(name: str, attributes: Attributes) -> None:
            nonlocal depth
            depth += 1
            text.clear()
            on_start(local[name], attributes)

        def end(name: str) -> None:
            nonlocal depth
            depth -= 1
            on_end(local[name], "".join(text))
            text.clear()

        names: dict[str, str] = {}
        parser = expat.ParserCreate(intern=names)
        parser.buffer_text = True
        parser.StartElementHandler = start
        parser.EndElementHandler = end
        parser.CharacterDataHandler = text.append
        parser.StartDoctypeDeclHandler = _refuse_doctype
        with self._zip.open(part) as source:
            while chunk := source.read(_CHUNK_BYTES):
                parser.Parse(chunk)
                unfinished = source.tell() - parser.CurrentByteIndex + sum(map(len, text))
                if unfinished > _MAX_TAG_BYTES or depth > _MAX_DEPTH or len(names) > _MAX_NAMES:
                    raise unpacks_too_large()
                yield
        parser.Parse(b"", True)
        yield


def unpacks_too_large() -> Refusal:
    return Refusal(
        "tooLarge",
        "The workbook holds too much once unpacked. Keep only the rows and columns that the "
        "message needs, or save it as CSV.",
        "workbookTooLarge",
        field="file",
    )


def _refuse_doctype(*_: object) -> None:
    raise expat.ExpatError("a workbook has no document type, whose entities could expand unbounded")
