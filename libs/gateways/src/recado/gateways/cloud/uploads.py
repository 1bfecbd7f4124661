"""Uploads a file once for all the messages that carry it. An upload sends nothing to anybody."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from typing import NamedTuple
from weakref import WeakValueDictionary

from msgspec import Struct, structs

from recado.domain.gateway import (
    FileGone,
    FileToSend,
    NotCalled,
    Offline,
    Outcome,
    Outgoing,
    Refused,
    TryLater,
)
from recado.gateways.cloud import file_types
from recado.gateways.cloud.answers import Reply
from recado.gateways.cloud.errors import CannotSend
from recado.gateways.cloud.graph import Graph, path_of
from recado.gateways.interface import UPLOAD_STEP
from recado.gateways.loose_json import dig, identifier
from recado.gateways.transport import FileForm, NoAnswer, Stream

# Meta keeps a file for 30 days, but for only an hour if the number has its "no storage" option.
_KEEP_SECONDS = 30 * 60
_MOST_KEPT = 4096


class _Key(NamedTuple):
    instance: str
    sha256: str
    form: str
    mime_type: str | None


class Uploaded(Struct, frozen=True):
    key: _Key
    media_id: str
    is_voice_note: bool
    keep_until: float
    is_reused: bool = False


class _Reader:
    """Hands a file over a piece at a time."""

    def __init__(self, file: FileToSend) -> None:
        self._file = file
        self.is_stopped = False
        self.lost_its_file = False

    async def pieces(self) -> AsyncIterator[bytes]:
        for at in range(0, self._file.size, UPLOAD_STEP):
            if self.is_stopped:
                return
            try:
                yield await self._file.read(at, UPLOAD_STEP)
            except FileGone:
                self.lost_its_file = True
                return  # A body that is shorter than its length ends the call.


class Uploads:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._kept: OrderedDict[_Key, Uploaded] = OrderedDict()
        self._locks: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()

    async def of(
        self, instance: str, outgoing: Outgoing, file: FileToSend, start_by: float, end_by: float
    ) -> Uploaded:
        """Raises `CannotSend` or `FileGone`.

        An upload may outlast `start_by`. Its message then goes at once with its next claim.
        """
        file_types.check_size(outgoing.form, file.size)
        key = _Key(instance, file.sha256, outgoing.form, outgoing.mime_type)
        # A campaign's rows come all at once, and each would upload the same file.
        async with self._locks.setdefault(key, asyncio.Lock()):
            if (kept := self._kept.get(key)) and time.monotonic() < kept.keep_until:
                self._kept.move_to_end(key)
                return kept
            if time.monotonic() > start_by:
                raise CannotSend(NotCalled())
            uploaded = await self._upload(key, outgoing, file, end_by)
            self._kept[key] = structs.replace(uploaded, is_reused=True)
            self._kept.move_to_end(key)
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
            return uploaded

    def forget(self, uploaded: Uploaded) -> None:
        if (kept := self._kept.get(uploaded.key)) and kept.media_id == uploaded.media_id:
            del self._kept[uploaded.key]

    async def _upload(
        self, key: _Key, outgoing: Outgoing, file: FileToSend, end_by: float
    ) -> Uploaded:
        head = await file.read(0, file_types.HEAD_BYTES)
        mime_type, reader = file_types.upload_type(outgoing, head), _Reader(file)
        fields = {"messaging_product": "whatsapp", "type": mime_type}
        # The name that the contact sees goes with each message.
        form = FileForm(fields, "file", mime_type, Stream(file.size, reader.pieces()))
        try:
            path = path_of(key.instance, "media")
            reply = await self._graph.post(path, form, end_by - time.monotonic())
        except NoAnswer as error:
            if reader.lost_its_file:
                raise FileGone from None
            if error.never_connected:
                raise CannotSend(Offline("gateway_unreachable")) from None
            raise CannotSend(TryLater("The upload to the gateway was cut short.")) from None
        finally:
            reader.is_stopped = True
        media_id = identifier(dig(reply.json, "id"))
        if not (reply.is_success and media_id):
            raise CannotSend(_failure(reply))
        is_voice_note = file_types.is_voice_note(outgoing.form, head)
        return Uploaded(key, media_id, is_voice_note, time.monotonic() + _KEEP_SECONDS)


def _failure(reply: Reply) -> Outcome:
    refusal = reply.refusal
    if isinstance(refusal, Refused):
        error = f"WhatsApp does not take a file of this type or size ({reply})."
        return Refused(error, "media_unavailable")
    return refusal or TryLater(f"The upload to the gateway failed ({reply}).")
