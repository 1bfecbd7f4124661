"""The request that sends a message."""

import base64
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from recado.domain.gateway import Outgoing
from recado.evolution.filenames import document_name
from recado.evolution.transport import Stream

_UPLOAD_STEP = 3 * 64 * 1024  # A multiple of 3, so that the pieces of base64 join up.


class SendBody:
    """A JSON body that knows whether all of it can have left."""

    def __init__(self, fields: dict[str, Any], upload: bytes | None) -> None:
        """An upload fills the last field, which must be an empty string."""
        self._json = msgspec.json.encode(fields)
        self._upload = upload or b""
        self._withdrawn = False
        self.finished = not upload  # Until then the gateway has no whole JSON to act on.

    def withdraw(self) -> None:
        """Hand out no more, so that `finished` stays true to what left."""
        self._withdrawn = True

    def content(self) -> bytes | Stream:
        if not self._upload:
            return self._json
        return Stream(len(self._json) + (len(self._upload) + 2) // 3 * 4, self._pieces())

    async def _pieces(self) -> AsyncIterator[bytes]:
        yield self._json[:-2]
        for at in range(0, len(self._upload), _UPLOAD_STEP):
            yield base64.b64encode(self._upload[at : at + _UPLOAD_STEP])
        if not self._withdrawn:
            self.finished = True
            yield self._json[-2:]


def build_send(outgoing: Outgoing, upload: bytes | None) -> tuple[str, SendBody]:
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
        return "message/sendText", SendBody(fields, None)

    source = "" if upload else outgoing.media_url or ""
    if outgoing.form == "audio":
        fields["audio"] = source
        return "message/sendWhatsAppAudio", SendBody(fields, upload)

    fields["mediatype"] = outgoing.form
    if outgoing.text:
        fields["caption"] = outgoing.text
    if outgoing.mime_type:
        fields["mimetype"] = outgoing.mime_type
    if outgoing.form == "document":  # No other form shows a name, and one can spoil the type.
        fields["fileName"] = document_name(outgoing)
    fields["media"] = source
    return "message/sendMedia", SendBody(fields, upload)
