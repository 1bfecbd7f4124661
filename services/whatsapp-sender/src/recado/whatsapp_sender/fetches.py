"""Fetches a media URL, so that the gateway is given bytes and never an address."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO

import structlog

from recado.contracts import limits
from recado.domain.contents import Media
from recado.domain.events import SentFile
from recado.domain.media import media_files
from recado.domain.media.media_files import Download
from recado.domain.messages.errands import FetchMedia
from recado.domain.refusal import Refusal
from recado.outbound.client import CallFailed, GuardedClient
from recado.store import downloads
from recado.store.shares import Shares
from recado.usecases.media.fetched import is_fetched_in_vain
from recado.usecases.plumbing.core import Core

log = structlog.get_logger()

_REDIRECTS = 5
# A file waits on disk while it comes in, so that a slow one holds no memory that others need.
_IN_MEMORY_BYTES = 256 * limits.KIB
_ON_DISK_BYTES = 1024 * limits.MIB
# Fetches are limited, because each has a connection and may have a small file in memory.
_AT_ONCE = 384


class NoRoom(Exception):
    """Other fetches fill the disk. That is no fault of this message, and costs it no attempt."""


class Fetches:
    def __init__(self, core: Core, client: GuardedClient, seconds: float) -> None:
        self._core = core
        self._client = client
        self._seconds = seconds
        self._slots = Shares(_AT_ONCE)
        self._disk = Shares(_ON_DISK_BYTES)

    async def fetch(self, tenant: str, errand: FetchMedia) -> None:
        """Stores the file, or the reason why it could not be fetched, for the next claim."""
        message, core = errand.message, self._core
        assert message.media is not None

        async def save(content: IO[bytes], file: SentFile | None, error: str | None) -> None:
            download = Download(errand.keep_until, message.campaign_id, file, error)
            await downloads.save(core.files, tenant, errand.key, download, content)
            if await core.run(tenant, partial(is_fetched_in_vain, message_id=message.id)):
                async with core.database.connection(tenant=tenant) as connection:
                    await downloads.delete(connection, tenant, [errand.key])

        async with self._slots.taken(tenant):
            try:
                with self._spool(tenant) as (spool, write):
                    file = await self._receive(message.media, spool, write)
                    spool.seek(0)
                    await save(spool, file, None)
                return
            except CallFailed as failure:
                error = f"The file at its URL could not be used: {failure}."
            except Refusal as over_quota:
                error = over_quota.detail
            except OSError:
                log.exception("media_not_spooled", tenant=tenant, message=message.id)
                error = "The file at its URL could not be kept on the sender's disk."
            await save(BytesIO(), None, error)

    @contextmanager
    def _spool(self, tenant: str) -> Iterator[tuple[IO[bytes], Callable[[bytes], None]]]:
        size = 0

        def write(piece: bytes) -> None:
            nonlocal size
            if not self._disk.has_room(tenant, len(piece)):
                raise NoRoom
            self._disk.take(tenant, len(piece))
            size += len(piece)
            spool.write(piece)

        try:
            with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
                yield spool, write
        finally:
            self._disk.give_back(tenant, size)

    async def _receive(
        self, media: Media, spool: IO[bytes], write: Callable[[bytes], None]
    ) -> SentFile:
        digest = hashlib.sha256()
        async with self._client.request(
            "GET", media.url or "", seconds=self._seconds, redirects=_REDIRECTS
        ) as response:
            if response.status != 200:
                raise CallFailed(f"its host answered HTTP {response.status}")
            async for piece in response.pieces(limits.MEDIA_BYTES):
                digest.update(piece)
                write(piece)

        size = spool.tell()
        spool.seek(0)
        head = spool.read(media_files.HEAD_BYTES)
        if fault := media_files.fault_of_fetched(media, head, response.content_type):
            raise CallFailed(fault)
        found_type = media_files.type_of(head) or response.content_type
        return SentFile(digest.hexdigest(), size, found_type)
