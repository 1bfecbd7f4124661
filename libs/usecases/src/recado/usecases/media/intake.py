"""Checks a job's media, and stores an upload before the transaction that refers to it."""

from collections.abc import Collection
from io import BytesIO

from msgspec import Struct

from recado.contracts import limits
from recado.contracts.campaigns import CampaignOptions
from recado.contracts.queue import AudioInput, JobInput, MediaInput
from recado.domain.contents import Media
from recado.domain.media import media_files
from recado.domain.media.uploads import DATA_URL, Upload, decode_into, is_address, upload_of
from recado.domain.public_hosts import UrlNotAllowed
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.stored import replace
from recado.store import uploads
from recado.usecases.plumbing.core import Core, UseCase
from recado.usecases.plumbing.host_names import HostNames
from recado.usecases.plumbing.idempotency import IdempotencyKey, earlier_answer
from recado.usecases.plumbing.tx import Tx


class Attachment(Struct, frozen=True):
    """A request's media, if any: its `url` or its `upload`, and the field that gave it."""

    media: Media | None = None
    upload: Upload | None = None
    field: str = "media"


def attachment_of(request: JobInput | CampaignOptions, upload: Upload | None = None) -> Attachment:
    """`upload` is a file that was taken out of the request, or came beside it."""
    if isinstance(request, AudioInput) and request.audio:
        field, source = "audio", request.audio
        media = Media(type="audio", file_name=request.file_name)
    elif isinstance(request, MediaInput | CampaignOptions) and request.media and request.media_type:
        field, source = "media", request.media
        media = Media(
            type=request.media_type, mime_type=request.mime_type, file_name=request.file_name
        )
    else:
        return Attachment()

    if upload is None and is_address(source):
        return Attachment(replace(media, url=source.strip()), None, field)
    if (data_url := DATA_URL.match(source)) and media.type != "audio":
        media = replace(media, mime_type=media.mime_type or data_url[1] or None)
    if upload is None:
        decode_into(content := BytesIO(), source, field)
        upload = upload_of(content.getvalue())
    _check_file(media, upload, field)
    found_type = media_files.type_of(upload.head)
    media = replace(media, upload_id=upload.sha256, upload_size=upload.size, found_type=found_type)
    return Attachment(media, upload, field)


class MediaIntake:
    def __init__(self, core: Core, names: HostNames, allowed_hosts: Collection[str]) -> None:
        self._core = core
        self._allowed_hosts = allowed_hosts
        self._names = names

    async def check_url(self, tenant: str, attachment: Attachment) -> None:
        field, url = attachment.field, attachment.media.url if attachment.media else None
        if url is None:
            return
        if not url.isprintable():
            raise wrong_field(field, "the address has a character that is not text.", "notText")
        try:
            await self._names.check(tenant, url, self._allowed_hosts)
        except UrlNotAllowed as error:
            detail = f"{field}: the URL cannot be used, because {error}."
            if error.reason == "hostNotPublic":
                detail += " Give the file as base64, or have its host added to RECADO_MEDIA_HOSTS."
            raise Refusal("mediaUrlNotAllowed", detail, error.reason, field=field) from None

    async def store_for(
        self, tenant: str, upload: Upload, use_case: UseCase[object], key: IdempotencyKey | None
    ) -> None:
        """Tries the use case without committing it, so that one that is refused stores no file."""

        def needs_file(tx: Tx) -> bool:
            if key is not None and earlier_answer(tx, key) is not None:
                return False
            use_case(tx)
            return True

        if await self._core.read(tenant, needs_file):
            await uploads.save(self._core.files, tenant, upload)


def _check_file(media: Media, upload: Upload, field: str) -> None:
    if not upload.size:
        raise wrong_field(field, "the file is empty.", "emptyFile")
    if upload.size > limits.MEDIA_BYTES:
        detail = f"{field} is over {limits.MEDIA_BYTES // limits.MIB} MiB."
        raise Refusal("tooLarge", detail, "mediaTooLarge", field=field, most=limits.MEDIA_BYTES)
    if media.type == "audio" and not media_files.is_audio(upload.head):
        raise media_files.not_audio(field)
