"""An S3-compatible store for files' bytes. Postgres keeps the rows that name its objects."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import IO

from recado.contracts.limits import MIB
from recado.store.database import Unavailable
from recado.store.shares import Shares

# S3 takes no smaller part of a large object. Each upload has about three in memory.
_PART_BYTES = 5 * MIB
_UPLOADS_AT_ONCE = 4
_LISTED_AT_ONCE = 1000
_READ_SECONDS = 5


class BucketUnavailable(Unavailable):
    """The store did not answer, or refused recado."""


class Bucket:
    def __init__(self, url: str) -> None:
        # An installation that keeps its files in Postgres does not pay for this import.
        from obstore.exceptions import BaseError
        from obstore.store import S3Store

        self._failure = BaseError
        self._uploads = Shares(_UPLOADS_AT_ONCE)
        with self._answering():
            self._store = S3Store.from_url(
                url,
                # Plain HTTP is only used where the operator's endpoint says so.
                client_options={"allow_http": True, "connect_timeout": timedelta(seconds=2)},
                # The callers try again by themselves, and hold up a request or a queue meanwhile.
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=3)},
            )

    async def put(self, tenant: str, key: str, content: IO[bytes]) -> None:
        async with self._uploads.taken(tenant):
            with self._answering():
                await self._store.put_async(key, content, chunk_size=_PART_BYTES, max_concurrency=2)

    async def read(self, key: str, start: int, size: int) -> bytes | None:
        """None where there is no such object."""
        with self._answering():
            try:
                async with asyncio.timeout(_READ_SECONDS):
                    return bytes(await self._store.get_range_async(key, start=start, length=size))
            except FileNotFoundError as error:
                # A bucket that is missing is the operator's to mend, and its files may be back.
                if "NoSuchBucket" in str(error):
                    raise
                return None

    async def delete(self, keys: Sequence[str]) -> None:
        with self._answering():
            await self._store.delete_async(keys)

    async def keys_from_before(self, prefix: str, before: datetime) -> AsyncIterator[list[str]]:
        with self._answering():
            async for some in self._store.list(prefix, chunk_size=_LISTED_AT_ONCE):
                yield [it["path"] for it in some if it["last_modified"] < before]

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (self._failure, FileNotFoundError, TimeoutError) as error:
            # The lines after the first repeat it as a debugging dump.
            raise BucketUnavailable(str(error).partition("\n")[0] or "it took too long") from None
