"""Checks a job's media, and stores uploaded bytes before the transaction that refers to them."""

import asyncio
import binascii
import hashlib
import re
import socket
from collections.abc import Collection

from recado.contracts import limits
from recado.contracts.campaigns import CampaignOptions
from recado.contracts.events import Media
from recado.contracts.queue import AudioInput, JobInput, MediaInput
from recado.domain import media_files
from recado.domain.public_hosts import UrlNotAllowed, is_public, target_of
from recado.domain.refusal import Refusal
from recado.store import uploads
from recado.store.database import Database

_URL = re.compile(r"\s*[a-zA-Z][a-zA-Z0-9+.-]{0,30}:")
_DATA_URL = re.compile(r"data:([\w.+/-]{0,100})(?:;[\w=.+ -]{1,100}){0,4};base64,")
_RESOLVE_SECONDS = 2


class MediaDesk:
    def __init__(self, database: Database, allowed_hosts: Collection[str]) -> None:
        self._database = database
        self._allowed_hosts = allowed_hosts

    async def take(
        self,
        tenant: str,
        request: JobInput | CampaignOptions,
        *,
        content: bytes | None = None,
        keep: bool = True,
    ) -> Media | None:
        """`content` is a file that came beside the request, in place of its `media`."""
        if isinstance(request, AudioInput):
            field, source = "audio", request.audio
            media = Media(type="audio", file_name=request.file_name)
        elif (
            isinstance(request, MediaInput | CampaignOptions)
            and request.media
            and request.media_type
        ):
            field, source = "media", request.media
            media = Media(
                type=request.media_type, mime_type=request.mime_type, file_name=request.file_name
            )
        else:
            return None
        if content is None:
            data_url = _DATA_URL.match(source)
            if not data_url and _URL.match(source):
                media.url = await self._checked_url(source.strip(), field)
                return media
            if data_url and media.type != "audio":
                media.mime_type = media.mime_type or data_url[1] or None
            content = await asyncio.to_thread(
                _decode, source, data_url.end() if data_url else 0, field
            )
        _check_file(media, content, field)
        media.found_type = media_files.type_of(content)
        media.upload_id = (await asyncio.to_thread(hashlib.sha256, content)).hexdigest()
        media.upload_size = len(content)
        if keep:
            await uploads.save(self._database, tenant, media.upload_id, content)
        return media

    async def _checked_url(self, url: str, field: str) -> str:
        """This spares the caller a job that must fail. The fetch checks every address again."""
        if not url.isprintable():
            detail = f"{field}: the address has a character that is not text."
            raise Refusal("invalidRequest", detail, "notText", field=field)
        try:
            target = target_of(url, self._allowed_hosts)
            if not target.is_listed and not all(map(is_public, await _addresses(target.host))):
                raise UrlNotAllowed("hostNotPublic")
        except UrlNotAllowed as error:
            detail = f"{field}: the URL cannot be used, because {error}."
            if error.reason == "hostNotPublic":
                detail += " Give the file as base64, or have its host added to RECADO_MEDIA_HOSTS."
            raise Refusal("mediaUrlNotAllowed", detail, error.reason, field=field) from None
        return url


async def _addresses(host: str) -> list[str]:
    try:
        async with asyncio.timeout(_RESOLVE_SECONDS):
            loop = asyncio.get_running_loop()
            found = await loop.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []  # The name may exist by the time that the file is fetched.
    return [str(entry[4][0]) for entry in found]


def _check_file(media: Media, content: bytes, field: str) -> None:
    if not content:
        raise Refusal("invalidRequest", f"{field}: the file is empty.", "emptyFile", field=field)
    if len(content) > limits.MEDIA_BYTES:
        detail = f"{field} is over {limits.MEDIA_BYTES // limits.MIB} MiB."
        raise Refusal("tooLarge", detail, "mediaTooLarge", field=field, most=limits.MEDIA_BYTES)
    if media.type == "audio" and not media_files.is_audio(content):
        detail = f"{field}: the file is not audio. Give a recording, such as Ogg, MP3, M4A or WAV."
        raise Refusal("invalidRequest", detail, "notAudio", field=field)


def _decode(source: str, start: int, field: str) -> bytes:
    try:
        return binascii.a2b_base64("".join(source[start:].split()), strict_mode=True)
    except ValueError:
        detail = f"{field}: give an http(s) address, or base64."
        raise Refusal("invalidRequest", detail, "notUrlOrBase64", field=field) from None
