"""Fetches a media URL, so that the gateway is given bytes and never an address."""

import asyncio
import hashlib
from tempfile import SpooledTemporaryFile
from typing import IO

import structlog

from recado.contracts import limits
from recado.contracts.events import Media, SentFile
from recado.domain import media_files
from recado.domain.media_files import Download
from recado.outbound.client import CallFailed, GuardedClient
from recado.store import downloads
from recado.store.database import Database
from recado.usecases.errands import FetchMedia
from recado.whatsapp_sender.file_room import FileRoom

log = structlog.get_logger()

_REDIRECTS = 5
# A file waits on disk while it comes in, so that a slow one holds no memory that others need.
_IN_MEMORY_BYTES = 256 * limits.KIB
_ON_DISK_BYTES = 1024 * limits.MIB


class NoRoom(Exception):
    """Other fetches fill the disk. That is no fault of this message, and costs it no attempt."""


class Fetches:
    def __init__(
        self, database: Database, client: GuardedClient, room: FileRoom, seconds: float
    ) -> None:
        self._database = database
        self._client = client
        self._room = room
        self._seconds = seconds
        self._on_disk = 0

    async def fetch(self, tenant: str, errand: FetchMedia) -> None:
        """Stores the file, or why there is none. The next claim finds either."""
        message, file, error = errand.message, None, None
        assert message.media is not None
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
            try:
                file = await self._receive(message.media, spool)
            except CallFailed as failure:
                error = f"The file at its URL could not be used: {failure}."
            except OSError:
                log.exception("media_not_spooled", tenant=tenant, message=message.id)
                error = "The file at its URL could not be kept on the sender's disk."
            download = Download(errand.keep_until, message.campaign_id, file, error)
            async with self._room.taken(file.size if file else 0):
                spool.seek(0)
                content = await asyncio.to_thread(spool.read) if file else None
                await downloads.save(self._database, tenant, errand.key, download, content)

    async def _receive(self, media: Media, spool: IO[bytes]) -> SentFile:
        digest, size = hashlib.sha256(), 0
        try:
            async with self._client.request(
                "GET", media.url or "", seconds=self._seconds, redirects=_REDIRECTS
            ) as response:
                if response.status != 200:
                    raise CallFailed(f"its host answered HTTP {response.status}")
                async for piece in response.pieces(limits.MEDIA_BYTES):
                    size += len(piece)
                    self._on_disk += len(piece)
                    if self._on_disk > _ON_DISK_BYTES:
                        raise NoRoom
                    digest.update(piece)
                    spool.write(piece)
        finally:
            self._on_disk -= size
        spool.seek(0)
        head = spool.read(media_files.HEAD_BYTES)
        if fault := media_files.fault_of_fetched(media, head, response.content_type):
            raise CallFailed(fault)
        found_type = media_files.type_of(head) or response.content_type
        return media_files.sent_file(media, digest.hexdigest(), size, found_type)
