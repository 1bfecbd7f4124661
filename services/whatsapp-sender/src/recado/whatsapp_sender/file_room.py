"""Bounds how many bytes of files a sender holds in memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_LOOK_AGAIN_SECONDS = 0.1


class FileRoom:
    def __init__(self, size: int) -> None:
        self._free = size

    @asynccontextmanager
    async def taken(self, size: int, seconds: float | None = None) -> AsyncIterator[None]:
        """Raises `TimeoutError` if there is no room within `seconds`."""
        async with asyncio.timeout(seconds):
            while self._free < size:
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        self._free -= size
        try:
            yield
        finally:
            self._free += size
