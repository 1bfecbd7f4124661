"""Reads a campaign's multipart form to disk, and refuses any part that would go unused."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from recado.contracts import limits
from recado.contracts.campaigns import CampaignOptions
from recado.contracts.fields import near_miss
from recado.domain.refusal import Refusal
from recado.scheduler_api.call import Call
from recado.scheduler_api.workers.json_bodies import part_too_large

MAX_BYTES = limits.LIST_BYTES + limits.MEDIA_BYTES + limits.REQUEST_BYTES

_FILE_BYTES = {"file": limits.LIST_BYTES, "media": limits.MEDIA_BYTES}
_PARTS = {"file", *CampaignOptions.model_fields}
_LONGEST_NAME_SHOWN = 64


@dataclass
class Part:
    """`file_name` is None for a text field."""

    path: Path
    file_name: str | None
    content_type: str | None
    size: int = 0

    def text(self) -> str:
        return _text(self.path.read_bytes())


class _Form:
    """It stops at the first wrong part, or the first byte over a part's limit."""

    def __init__(self, folder: Path, content_type: str) -> None:
        _, options = parse_options_header(content_type)
        if b"boundary" not in options:
            raise _invalid("it has no boundary")
        self.parts: dict[str, Part] = {}
        self.is_complete = False
        self._folder = folder
        self._headers: dict[bytes, bytes] = {}
        self._header = [b"", b""]
        self._name = ""
        self._parser = MultipartParser(
            options[b"boundary"],
            {
                "on_part_begin": self._headers.clear,
                "on_header_field": lambda data, start, end: self._add(0, data[start:end]),
                "on_header_value": lambda data, start, end: self._add(1, data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )
        self.take = self._parser.write

    def _add(self, side: int, data: bytes) -> None:
        self._header[side] += data

    def _end_header(self) -> None:
        self._headers[self._header[0].lower()] = self._header[1]
        self._header = [b"", b""]

    def _begin_part(self) -> None:
        _, options = parse_options_header(self._headers.get(b"content-disposition"))
        if b"name" not in options:
            raise _invalid("a part has no name")
        self._name = name = _text(options[b"name"])
        if name not in _PARTS:
            raise _unknown(name[:_LONGEST_NAME_SHOWN])
        if name in self.parts:
            detail = f"{name}: is in the form more than once. Give it once."
            raise Refusal("invalidRequest", detail, "repeatedPart", field=name)
        if b"filename" in options and name not in _FILE_BYTES:
            detail = f"{name}: must be a text field, not an attached file."
            raise Refusal("invalidRequest", detail, "textRequired", field=name)
        file_name, content_type = options.get(b"filename"), self._headers.get(b"content-type")
        self.parts[name] = Part(
            self._folder / f"{name}.part",
            None if file_name is None else _text(file_name),
            content_type.decode("latin-1") if content_type else None,
        )
        self.parts[name].path.touch()

    def _write(self, data: bytes, start: int, end: int) -> None:
        part, most = self.parts[self._name], _FILE_BYTES.get(self._name, limits.REQUEST_BYTES)
        part.size += end - start
        if part.size > most:
            raise part_too_large(self._name, most)
        with part.path.open("ab") as file:
            file.write(data[start:end])

    def _end(self) -> None:
        self.is_complete = True


async def read_parts(call: Call) -> dict[str, Part]:
    try:
        form = _Form(await call.new_folder(), call.headers["content-type"])
        async for piece in call.stream():
            await asyncio.to_thread(form.take, piece)
    except FormParserError as error:
        raise _invalid(str(error)) from None
    if not form.is_complete:
        # The part that was cut short, or one that never came, may be dry_run.
        raise _invalid("it ends before its closing boundary")
    return form.parts


def _text(data: bytes) -> str:
    """A form does not say its encoding, and a Windows console sends what is typed as Latin-1."""
    try:
        return data.decode()
    except UnicodeError:
        return data.decode("latin-1")


def _unknown(name: str) -> Refusal:
    meant = near_miss(name, _PARTS)
    detail = f"{name}: is not a known field" + (f"; it is spelt {meant}." if meant else ".")
    return Refusal("invalidRequest", detail, "unknownField", field=name)


def _invalid(cause: str) -> Refusal:
    return Refusal("invalidRequest", f"body: is not a valid form ({cause}).", "invalidForm")
