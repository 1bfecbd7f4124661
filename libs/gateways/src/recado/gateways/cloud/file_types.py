"""The type under which a file is uploaded, and whether the Cloud API takes it at all."""

import re
from typing import NamedTuple

import filetype

from recado.contracts.limits import MIB
from recado.domain.gateway import Form, Outgoing, Refused
from recado.gateways.cloud.errors import CannotSend

HEAD_BYTES = 8192


class _Taken(NamedTuple):
    types: tuple[str, ...]
    in_words: str


_MOST_MEGABYTES = {"image": 5, "video": 16, "audio": 16, "document": 100}
_TAKEN = {
    "image": _Taken(("image/jpeg", "image/png"), "JPEG or PNG"),
    "video": _Taken(("video/mp4", "video/3gpp"), "MP4 or 3GPP"),
    "audio": _Taken(
        ("audio/aac", "audio/amr", "audio/mpeg", "audio/mp4", "audio/ogg"),
        "AAC, AMR, MP3, M4A or Ogg with Opus",
    ),
}
_OTHER_NAMES = {
    "image/jpg": "image/jpeg",
    "video/x-m4v": "video/mp4",
    "audio/mp3": "audio/mpeg",
    "audio/m4a": "audio/mp4",
    "audio/x-m4a": "audio/mp4",
}
_ANY_BYTES = "application/octet-stream"
_MIME_TYPE = re.compile(r"[a-z0-9.+-]{1,64}/[a-z0-9.+-]{1,127}")


def check_size(form: Form, size: int) -> None:
    if size > (most := _MOST_MEGABYTES[form]) * MIB:
        raise _not_taken(f"The Cloud API takes no {form} of over {most} MB.")


def upload_type(outgoing: Outgoing, head: bytes) -> str:
    """`head` is the start of the file. Raises `CannotSend`."""
    declared = (outgoing.mime_type or "").partition(";")[0].strip().lower()
    if declared == _ANY_BYTES or not _MIME_TYPE.fullmatch(declared):
        declared = ""
    found: str | None = filetype.guess_mime(head)
    if outgoing.form == "document":
        return _document_type(declared or found, head)
    # Meta compares the type with the bytes, and reports a difference only after its answer.
    mime_type = found or declared
    mime_type = _OTHER_NAMES.get(mime_type, mime_type)
    if outgoing.form == "audio" and mime_type == "video/mp4":
        return "audio/mp4"  # The first bytes of an MP4 do not say that it has only sound.
    taken = _TAKEN[outgoing.form]
    if mime_type not in taken.types:
        raise _not_taken(f"The Cloud API takes {outgoing.form} only as {taken.in_words}.")
    return mime_type


def is_voice_note(form: Form, head: bytes) -> bool:
    """Any other recording goes as an audio file, since Meta converts nothing."""
    return form == "audio" and head.startswith(b"OggS") and b"OpusHead" in head


def _document_type(mime_type: str | None, head: bytes) -> str:
    """Meta takes only one type of text. A CSV file goes as that, and keeps its name."""
    if mime_type is None:
        return _ANY_BYTES if b"\0" in head else "text/plain"
    return "text/plain" if mime_type.startswith("text/") else mime_type


def _not_taken(error: str) -> CannotSend:
    return CannotSend(Refused(error, "media_unavailable"))
