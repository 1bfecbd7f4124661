"""Reads a multipart form to disk, and refuses any part that would go unused.

`request.form()` would keep a text part in memory, though `media` may be 64 MiB of base64. It would
also accept a form that was cut short, and read the whole form before any part could be refused.
"""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from recado.contracts import limits
from recado.contracts.fields import near_miss
from recado.domain.refusal import Refusal, wrong_field
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.workers.json_bodies import part_too_large

_LONGEST_NAME_SHOWN = 64


@dataclass(frozen=True)
class FormShape:
    """The parts that may be files, each with its limit in bytes, and those that are only text."""

    files: Mapping[str, int]
    texts: Collection[str] = ()


@dataclass
class Part:
    """`file_name` is None for a text field."""

    path: Path
    file_name: bytes | None
    content_type: str | None
    size: int = 0


class _Form:
    """Parses a form, and stops at the first wrong part or the first byte over a part's limit."""

    def __init__(self, folder: Path, content_type: str, shape: FormShape) -> None:
        _, options = parse_options_header(content_type)
        if b"boundary" not in options:
            raise _invalid("it has no boundary")
        self.parts: dict[str, Part] = {}
        self.is_complete = False
        self._folder = folder
        self._files = shape.files
        self._names = {*shape.files, *shape.texts}
        self._headers: dict[bytes, bytes] = {}
        # A header's name and value may each arrive in several pieces.
        self._header_name, self._header_value = bytearray(), bytearray()
        self._name = ""
        self.parser = MultipartParser(
            options[b"boundary"],
            {
                "on_part_begin": self._headers.clear,
                "on_header_field": lambda data, at, end: self._header_name.extend(data[at:end]),
                "on_header_value": lambda data, at, end: self._header_value.extend(data[at:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )

    def _end_header(self) -> None:
        self._headers[bytes(self._header_name).lower()] = bytes(self._header_value)
        self._header_name, self._header_value = bytearray(), bytearray()

    def _begin_part(self) -> None:
        _, options = parse_options_header(self._headers.get(b"content-disposition"))
        if b"name" not in options:
            raise _invalid("a part has no name")
        self._name = name = options[b"name"].decode(errors="replace")
        if name not in self._names:
            raise _unknown(name[:_LONGEST_NAME_SHOWN], self._names)
        if name in self.parts:
            raise wrong_field(name, "is in the form more than once. Give it once.", "repeatedPart")
        if b"filename" in options and name not in self._files:
            raise wrong_field(name, "must be a text field, not an attached file.", "textRequired")
        content_type = self._headers.get(b"content-type", b"").decode("latin-1") or None
        (path := self._folder / f"{name}.part").touch()
        self.parts[name] = Part(path, options.get(b"filename"), content_type)

    def _write(self, data: bytes, start: int, end: int) -> None:
        part, most = self.parts[self._name], self._files.get(self._name, limits.REQUEST_BYTES)
        part.size += end - start
        if part.size > most:
            raise part_too_large(self._name, most)
        with part.path.open("ab") as file:
            file.write(data[start:end])

    def _end(self) -> None:
        self.is_complete = True


def is_multipart(request: ApiRequest) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/")


async def read_parts(request: ApiRequest, shape: FormShape) -> dict[str, Part]:
    try:
        form = _Form(await request.new_folder(), request.headers["content-type"], shape)
        async for piece in request.stream():
            await asyncio.to_thread(form.parser.write, piece)
    except FormParserError as error:
        raise _invalid(str(error)) from None
    if not form.is_complete:
        # The part that was cut short, or one that never came, may be dry_run.
        raise _invalid("it ends before its closing boundary")
    return form.parts


def text_of(field: str, data: bytes) -> str:
    """A form does not name its encoding, and a wrong guess would send garbled text."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise wrong_field(field, "must be UTF-8 text.", "notText") from None


def _unknown(name: str, known: Collection[str]) -> Refusal:
    meant = near_miss(name, known)
    hint = f"; it is spelt {meant}." if meant else "."
    return wrong_field(name, f"is not a known field{hint}", "unknownField")


def _invalid(cause: str) -> Refusal:
    return Refusal("invalidRequest", f"body: is not a valid form ({cause}).", "invalidForm")
