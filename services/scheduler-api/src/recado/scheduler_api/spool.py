"""The folders in which large requests wait on disk, one for each."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path


class Spool:
    def __init__(self, host: str, port: int) -> None:
        # Only one process can listen on an address, so all folders of this name are its own.
        self._prefix = f"recado-requests-{host.replace(':', '-')}-{port}-"

    def remove_leftovers(self) -> None:
        """A killed process leaves its folders, and a pod keeps its disk across restarts."""
        for folder in Path(tempfile.gettempdir()).glob(f"{self._prefix}*"):
            shutil.rmtree(folder, ignore_errors=True)

    @asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        folder = tempfile.mkdtemp(prefix=self._prefix)
        try:
            yield Path(folder)
        finally:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
