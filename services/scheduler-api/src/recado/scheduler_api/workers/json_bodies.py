"""Reads a JSON body. The service itself holds only the small fields of a large one."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw
from pydantic_core import from_json

from recado.contracts import limits
from recado.domain.campaigns.list_entries import too_many_recipients
from recado.domain.media.uploads import DATA_URL, Upload, decode_into, upload_of
from recado.domain.refusal import Refusal, wrong_field

# Each JSON value takes up to a hundred times more memory than its text.
_MOST_CONTAINERS = 5 * limits.LIST_ROWS
_MOST_COMMAS = 20 * limits.LIST_ROWS
_BOM = b"\xef\xbb\xbf"
_FILE_FIELDS = ("media", "audio")
_CHARACTERS_PER_STEP = 1 << 20


def parse(text: bytes) -> Any:
    try:
        return from_json(text.removeprefix(_BOM), allow_inf_nan=False)
    except ValueError as error:
        raise _not_json(error) from None


def too_many_values() -> Refusal:
    return Refusal("tooLarge", "The body has too many values; split the request.", "tooManyValues")


def part_too_large(name: str, most: int) -> Refusal:
    detail = f"The part {name} is over {most // limits.MIB} MiB."
    return Refusal("tooLarge", detail, "partTooLarge", field=name, most=most)


def shrink(body: Path) -> tuple[bytes, list[str], Upload | None]:
    """Puts short stand-ins in place of the list of recipients and of a large base64 file.

    Returns the smaller body, the names of the fields that were replaced, and the decoded file.
    """
    fields, upload, taken_out = _fields(body), None, []
    if _begins(fields.get("recipients"), "[") and _recipients(fields):
        fields["recipients"] = Raw(b"[{}]")
        taken_out.append("recipients")
    for name in _FILE_FIELDS:
        if _begins(fields.get(name), '"') and len(fields[name]) > limits.REQUEST_BYTES:
            stand_in, upload = take_file(_decoded(fields[name]), name, body.with_name(name))
            fields[name] = Raw(msgspec.json.encode(stand_in))
            taken_out.append(name)
    if sum(len(name) + len(raw) for name, raw in fields.items()) > 2 * limits.REQUEST_BYTES:
        raise part_too_large(max(fields, key=lambda it: len(fields[it]))[:64], limits.REQUEST_BYTES)
    return msgspec.json.encode(fields), taken_out, upload


def take_file(source: str, field: str, path: Path) -> tuple[str, Upload]:
    """Decodes base64 into a file. The stand-in keeps what a data URL says of the file's type."""
    with path.open("wb") as file:
        decode_into(file, source, field)
    header, upload = DATA_URL.match(source), upload_of(path)
    return (header[0] if header else "") + upload.sha256, upload


def take_text_part(part: Path) -> tuple[str, Upload]:
    """Decodes a form's `media` that came as base64 in a text field."""
    return take_file(part.read_text("latin-1"), "media", part.with_name("media"))


def recipients_in(body: Path) -> tuple[int, Iterator[dict[str, Any]]]:
    """Returns the count and the rows. Each row is parsed only when it is reached."""
    rows = _recipients(_fields(body))
    return len(rows), (parse(bytes(row)) for row in rows)


def fingerprint(*asked: object) -> str:
    """Tells a repeat from another request, whatever the order and spacing of its fields."""
    return blake2b(_canonical(asked), digest_size=16).hexdigest()


def fingerprint_of_shrunk(
    *asked: object, fields: Mapping[str, Any], body: Path, taken_out: list[str]
) -> str:
    """Equals `fingerprint(*asked, whole body)`, without holding the whole body parsed."""
    # The hash is fed the same canonical JSON, `[*asked, {name: value, ...}]`, a piece at a time.
    digest, large = blake2b(_canonical(asked)[:-1], digest_size=16), _fields(body)
    for number, name in enumerate(sorted(fields)):
        digest.update((b"," if number else b",{") + _canonical(name) + b":")
        if name not in taken_out:
            digest.update(_canonical(fields[name]))
        elif name == "recipients":
            for index, row in enumerate(_recipients(large)):
                digest.update((b"," if index else b"[") + _canonical(parse(bytes(row))))
            digest.update(b"]")
        else:
            text = _decoded(large[name])
            digest.update(b'"')
            for at in range(0, len(text), _CHARACTERS_PER_STEP):
                digest.update(_canonical(text[at : at + _CHARACTERS_PER_STEP])[1:-1])
            digest.update(b'"')
    digest.update(b"}]")
    return digest.hexdigest()


def _canonical(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _fields(body: Path) -> dict[str, Raw]:
    text = body.read_bytes().removeprefix(_BOM)
    if text.count(b"{") + text.count(b"[") > _MOST_CONTAINERS or text.count(b",") > _MOST_COMMAS:
        raise too_many_values()
    fields: dict[str, Raw] = _decoded(text, dict[str, Raw])
    return fields


def _begins(raw: Raw | None, mark: str) -> bool:
    return raw is not None and memoryview(raw)[0] == ord(mark)


def _recipients(fields: dict[str, Raw]) -> list[Raw]:
    rows: list[Raw] = _decoded(fields["recipients"], list[Raw])
    if len(rows) > limits.LIST_ROWS:
        raise too_many_recipients()
    for index, row in enumerate(rows):
        if not _begins(row, "{"):
            raise _not_an_object(f"recipients.{index}")
    return rows


def _decoded(text: bytes | Raw, shape: Any = str) -> Any:
    """A `Raw` points into the text, so nothing large is copied."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError:
        raise _not_an_object("body") from None
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise _not_json(error) from None


def _not_an_object(field: str) -> Refusal:
    return wrong_field(field, "must be a JSON object.", "wrongType")


def _not_json(error: Exception) -> Refusal:
    return Refusal("invalidRequest", f"body: is not valid JSON ({error}).", "notJson")
