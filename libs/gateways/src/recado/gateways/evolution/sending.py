"""The request that sends a message."""

import base64
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from recado.domain.gateway import FileGone, FileToSend, Outgoing
from recado.gateways.interface import UPLOAD_STEP
from recado.gateways.message_ids import is_cloud_id
from recado.gateways.transport import Stream

_MOST_LEADING_BOXES = 32


class SendBody:
    """A JSON body that knows whether all of it can have left. It holds one part of its file."""

    def __init__(self, fields: dict[str, Any], upload: FileToSend | None) -> None:
        """An upload fills the last field, which must be an empty string."""
        self._json = msgspec.json.encode(fields)
        self._upload = upload
        self._withdrawn = False
        self.finished = upload is None  # Until then the gateway has no whole JSON to act on.
        self.lost_its_file = False

    def withdraw(self) -> None:
        """Stops the upload, so that no piece leaves after `finished` has been read."""
        self._withdrawn = True

    def content(self) -> bytes | Stream:
        if self._upload is None:
            return self._json
        size = len(self._json) + (self._upload.size + 2) // 3 * 4
        return Stream(size, self._pieces(self._upload))

    async def _pieces(self, upload: FileToSend) -> AsyncIterator[bytes]:
        yield self._json[:-2]
        for at in range(0, upload.size, UPLOAD_STEP):
            if self._withdrawn:
                return
            try:
                yield base64.b64encode(await upload.read(at, UPLOAD_STEP))
            except FileGone:
                self.lost_its_file = True
                return  # A body that is shorter than its length ends the call.
        if not self._withdrawn:
            self.finished = True
            yield self._json[-2:]


async def build_send(outgoing: Outgoing, upload: FileToSend | None) -> tuple[str, SendBody]:
    """The route and the body. Unused fields are left out, because the gateway refuses nulls."""
    fields: dict[str, Any] = {"number": outgoing.address}
    # An account that has moved here from the Cloud API has ids that no phone knows.
    if outgoing.quoted_id and not is_cloud_id(outgoing.quoted_id):
        # Without `fromMe`, WhatsApp shows the quoted words as the contact's own.
        key = {"id": outgoing.quoted_id, "remoteJid": outgoing.address, "fromMe": True}
        fields["quoted"] = {"key": key}
        if outgoing.quoted_text:  # Without it, the quote depends on the gateway's history.
            fields["quoted"]["message"] = {"conversation": outgoing.quoted_text}
    if outgoing.form == "text":
        fields["text"] = outgoing.text
        # A preview makes the gateway fetch any link in a user's text, private hosts included.
        fields["linkPreview"] = False
        return "message/sendText", SendBody(fields, None)

    mime_type = outgoing.mime_type
    if outgoing.form == "audio":
        if upload is None or not await _has_index_at_end(upload):
            fields["audio"] = ""
            return "message/sendWhatsAppAudio", SendBody(fields, upload)
        # The gateway converts a voice note from a pipe, and this would come out empty. As an
        # audio file it is passed on whole.
        mime_type = "audio/mp4"

    fields["mediatype"] = outgoing.form
    if outgoing.text:
        fields["caption"] = outgoing.text
    if mime_type:
        fields["mimetype"] = mime_type
    if outgoing.file_name:
        fields["fileName"] = outgoing.file_name
    fields["media"] = ""
    return "message/sendMedia", SendBody(fields, upload)


async def _has_index_at_end(upload: FileToSend) -> bool:
    """Whether this is an MP4 file in which the sound (`mdat`) comes before its index (`moov`)."""
    if await upload.read(4, 4) != b"ftyp":
        return False
    at = 0
    for _ in range(_MOST_LEADING_BOXES):
        box = await upload.read(at, 8) if at < upload.size else b""
        size, name = int.from_bytes(box[:4]), box[4:]
        if name in (b"mdat", b"moov") or size < 8:
            return name == b"mdat"
        at += size
    return False
