"""The request that sends a message."""

import asyncio
import base64
import time
from typing import Any, cast

import msgspec
from aiohttp import Payload
from aiohttp.abc import AbstractStreamWriter
from aiohttp.http import StreamWriter

from recado.domain.gateway import Outgoing
from recado.evolution.filenames import document_name

_UPLOAD_STEP = 3 * 64 * 1024  # A multiple of 3, so that the pieces of base64 join up.


class SendBody(Payload):
    """A JSON body that starts only before its deadline, and knows how far it got.

    aiohttp holds the headers back until the body's first write, so that write is the last moment
    at which a call can be dropped with no byte sent.
    """

    _autoclose = True

    def __init__(self, fields: dict[str, Any], upload: bytes | None, start_by: float) -> None:
        """An upload fills the last field, which must be an empty string."""
        super().__init__(None, content_type="application/json")
        self._json = msgspec.json.encode(fields)
        self._upload = upload or b""
        self._size = len(self._json) + (len(self._upload) + 2) // 3 * 4
        self._start_by = start_by
        self._withdrawn = False
        self.started = False
        self.finished = False  # Until then the gateway has no whole JSON to act on.

    def withdraw(self) -> None:
        """Write no more, so that `started` and `finished` stay true to what left."""
        self._withdrawn = True

    async def write(self, writer: AbstractStreamWriter) -> None:
        rest = self._json
        if self._upload:
            await self._put(writer, rest[:-2])
            rest = rest[-2:]
            for at in range(0, len(self._upload), _UPLOAD_STEP):
                await self._put(writer, base64.b64encode(self._upload[at : at + _UPLOAD_STEP]))
                await asyncio.sleep(0)  # A fast reader never makes the write itself yield.
        await self._put(writer, rest, last=True)

    async def _put(self, writer: AbstractStreamWriter, piece: bytes, *, last: bool = False) -> None:
        if self._withdrawn or (not self.started and time.monotonic() > self._start_by):
            raise ConnectionAbortedError("The call was dropped.")
        transport = cast(StreamWriter, writer).transport
        if transport is None or transport.is_closing():  # Known to be unsent, so not left in doubt.
            raise ConnectionResetError("The gateway closed the connection.")
        self.started, self.finished = True, last
        await writer.write(piece)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        raise TypeError("The body of a send is only ever streamed.")


def build_send(outgoing: Outgoing, upload: bytes | None, start_by: float) -> tuple[str, SendBody]:
    """The route and the body. Unused fields are left out, because the gateway refuses nulls."""
    fields: dict[str, Any] = {"number": outgoing.address}
    if outgoing.quoted_id:
        fields["quoted"] = {"key": {"id": outgoing.quoted_id, "remoteJid": outgoing.address}}
        if outgoing.quoted_text:  # Without it, the quote depends on the gateway's history.
            fields["quoted"]["message"] = {"conversation": outgoing.quoted_text}
    if outgoing.form == "text":
        fields["text"] = outgoing.text
        # A preview makes the gateway fetch any link in a user's text, private hosts included.
        fields["linkPreview"] = False
        return "message/sendText", SendBody(fields, None, start_by)

    source = "" if upload else outgoing.media_url or ""
    if outgoing.form == "audio":
        fields["audio"] = source
        return "message/sendWhatsAppAudio", SendBody(fields, upload, start_by)

    fields["mediatype"] = outgoing.form
    if outgoing.text:
        fields["caption"] = outgoing.text
    if outgoing.mime_type:
        fields["mimetype"] = outgoing.mime_type
    if outgoing.form == "document":  # No other form shows a name, and one can spoil the type.
        fields["fileName"] = document_name(outgoing)
    fields["media"] = source
    return "message/sendMedia", SendBody(fields, upload, start_by)
