"""Files that messages name by `media_id`."""

from collections.abc import AsyncGenerator
from typing import IO

import httpx

from ...contracts.media import MediaRecord
from ..calls import Calls, escaped


class MediaRoutes(Calls):
    async def upload_media(
        self,
        content: bytes | IO[bytes],
        file_name: str,
        mime_type: str | None = None,
        *,
        timeout: float = 600,
    ) -> MediaRecord:
        """An open file is streamed. The same upload gets the same id, so a repeat is harmless."""
        files = {"file": (file_name, content, mime_type or "application/octet-stream")}
        form = {"files": files, "timeout": httpx.Timeout(timeout, connect=10)}
        return await self._request("POST", "/media", MediaRecord, None, {}, **form)

    def download_file(self, id: str) -> AsyncGenerator[bytes]:
        """The file, in pieces."""
        return self._download(f"/media/{escaped(id)}")
