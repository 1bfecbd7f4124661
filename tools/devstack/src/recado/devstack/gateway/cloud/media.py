"""Uploads, and the files that a send refers to."""

import hashlib
from typing import Annotated

import msgspec
from aiohttp import BodyPartReader, web

from recado.devstack.gateway.cloud.businesses import Business
from recado.devstack.gateway.cloud.errors import GraphError
from recado.devstack.gateway.model import Media

_MEGABYTE = 1024 * 1024
_OFFICE = "application/vnd.openxmlformats-officedocument"
_KINDS = {
    **dict.fromkeys(("image/jpeg", "image/png"), "image"),
    "image/webp": "sticker",
    **dict.fromkeys(("video/mp4", "video/3gpp"), "video"),
    **{f"audio/{name}": "audio" for name in ("aac", "amr", "mpeg", "mp4", "ogg")},
    **dict.fromkeys(
        (
            "text/plain",
            "application/pdf",
            "application/msword",
            "application/vnd.ms-excel",
            "application/vnd.ms-powerpoint",
            f"{_OFFICE}.wordprocessingml.document",
            f"{_OFFICE}.spreadsheetml.sheet",
            f"{_OFFICE}.presentationml.presentation",
        ),
        "document",
    ),
}
_MOST_MEGABYTES = {"image": 5, "sticker": 0.5, "video": 16, "audio": 16, "document": 100}
_HOST_FAILURES = ("400", "401", "403", "404", "410", "502", "503")


class Attachment(msgspec.Struct, forbid_unknown_fields=True):
    id: str | int | None = None
    link: Annotated[str, msgspec.Meta(pattern=r"^https?://[^/\s]+\S*$")] | None = None
    caption: Annotated[str, msgspec.Meta(max_length=1024)] | None = None
    filename: str | None = None
    voice: bool | None = None


async def read_upload(request: web.Request) -> Media:
    if request.content_type != "multipart/form-data":
        raise GraphError(100, "The parameter file is required.")
    product, media = None, None
    async for part in await request.multipart():
        if not isinstance(part, BodyPartReader):
            continue
        if part.name == "messaging_product":
            product = await part.text()
        elif part.name == "file" and part.filename:
            media = await _read_file(part)
    if product != "whatsapp":
        raise GraphError(100, "The parameter messaging_product is required.")
    if media is None:
        raise GraphError(100, "The parameter file is required.")
    kind = _KINDS.get(media.mime_type or "")
    if kind is None:
        raise GraphError(100, f"Param file cannot be of type '{media.mime_type}'.")
    if not media.size or media.size > _MOST_MEGABYTES[kind] * _MEGABYTE:
        raise GraphError(131053, f"The {kind} is empty, or over {_MOST_MEGABYTES[kind]} MB.")
    return media


async def _read_file(part: BodyPartReader) -> Media:
    size, digest = 0, hashlib.sha256()
    while chunk := await part.read_chunk(_MEGABYTE):
        size += len(chunk)
        digest.update(chunk)
    mime_type = part.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    return Media(None, size, digest.hexdigest(), mime_type, None)


def attached(business: Business, kind: str, given: Attachment | None) -> Media:
    if given is None or (given.id is None) == (given.link is None):
        raise GraphError(100, f"Param {kind} needs either an id or a link.")
    for name, value, allowed in (
        ("caption", given.caption, kind != "audio"),
        ("filename", given.filename, kind == "document"),
        ("voice", given.voice, kind == "audio"),
    ):
        if value is not None and not allowed:
            raise GraphError(100, f'Unexpected key "{name}" on param "{kind}".')
    if given.link:
        return Media(given.link, None, None, None, given.filename, bool(given.voice))
    if (upload := business.media.get(str(given.id))) is None:
        raise GraphError(100, f"Param {kind}['id'] is not a valid media attachment ID.")
    return msgspec.structs.replace(
        upload, file_name=given.filename, is_voice_note=bool(given.voice)
    )


def media_failure(kind: str, media: Media) -> GraphError | None:
    """Meta looks at a file only after its answer. A link that ends in `/404` is a dead one."""
    if media.url:
        status = media.url.rpartition("/")[2]
        failure = f"Downloading media from weblink failed with http code {status}."
        return GraphError(131053, failure) if status in _HOST_FAILURES else None
    if _KINDS[media.mime_type or ""] != kind:
        return GraphError(131053, f"Unsupported {kind} mime type {media.mime_type}.")
    if media.is_voice_note and media.mime_type != "audio/ogg":
        return GraphError(131053, "A voice message must be Ogg with Opus.")
    return None
