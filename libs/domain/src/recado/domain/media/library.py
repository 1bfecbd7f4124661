"""Files that were uploaded by themselves, which their uploader's messages name by `media_id`."""

import mimetypes
import re
from hashlib import blake2b

import msgspec

from recado.contracts.limits import MIB
from recado.contracts.media import MediaRecord
from recado.contracts.queue import AudioInput, WithMedia
from recado.contracts.scheduled import EditInput, ScheduleInput
from recado.contracts.words import MediaType
from recado.domain.contents import Media
from recado.domain.media import media_files
from recado.domain.media.uploads import Upload
from recado.domain.refusal import Refusal
from recado.domain.stored import Stored, replace

NamesMedia = WithMedia | AudioInput | ScheduleInput | EditInput
ANY_BYTES = "application/octet-stream"
# Every gateway shows these in the chat, up to so many bytes. Any other file goes as a document.
_SHOWN_AS: dict[str | None, tuple[MediaType, int]] = {
    "image/jpeg": ("image", 5 * MIB),
    "image/png": ("image", 5 * MIB),
    "video/mp4": ("video", 16 * MIB),
}
_MIME_TYPE = re.compile(r"[a-z0-9.+-]{1,64}/[a-z0-9.+-]{1,127}")


class KeptMedia(Stored, frozen=True):
    uploader: str
    media: Media
    is_audio: bool = False

    def record(self) -> MediaRecord:
        it = self.media
        mime_type = it.mime_type or ANY_BYTES
        return MediaRecord(
            id=it.id or "", size=it.upload_size, mime_type=mime_type, file_name=it.file_name
        )


def kept_media(
    key: bytes, user: str, upload: Upload, declared_type: str | None, file_name: str | None
) -> KeptMedia:
    """The same upload gets the same id again, so repeating one is harmless."""
    found = media_files.type_of(upload.head)
    declared = (declared_type or "").partition(";")[0].strip().lower()
    if declared == ANY_BYTES or not _MIME_TYPE.fullmatch(declared):
        declared = found or mimetypes.guess_type(file_name or "")[0] or ""
    shown_as, most = _SHOWN_AS.get(found, ("document", 0))
    named = msgspec.msgpack.encode([user, upload.sha256, declared, file_name])
    media = Media(
        shown_as if upload.size <= most else "document",
        upload_id=upload.sha256,
        upload_size=upload.size,
        mime_type=declared or None,
        found_type=found,
        file_name=file_name,
        id=blake2b(named, key=key, digest_size=16).hexdigest(),
    )
    return KeptMedia(user, media, media_files.is_audio(upload.head))


def as_named(kept: KeptMedia | None, user: str, request: NamesMedia) -> Media:
    """What the request says of the file wins over what its upload said."""
    field = type(request).model_fields["media_id"].alias or "media_id"
    # Whoever may name a file on a message may read it, so another user's is unknown.
    if kept is None or kept.uploader != user:
        detail = f"{field}: you have no file with this id. It may have been deleted; upload it."
        raise Refusal("notFound", detail, "unknownMedia", field=field)
    it = kept.media
    if isinstance(request, AudioInput):
        if not kept.is_audio:
            raise media_files.not_audio(field)
        return replace(
            it, type="audio", mime_type=None, file_name=request.file_name or it.file_name
        )
    if not isinstance(request, WithMedia):
        return it
    return replace(
        it,
        type=request.media_type or it.type,
        mime_type=request.mime_type or it.mime_type,
        file_name=request.file_name or it.file_name,
    )
