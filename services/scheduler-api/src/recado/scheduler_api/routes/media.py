import asyncio
from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import APIRouter, Depends, Response

from recado.contracts import limits
from recado.contracts.answers import Data
from recado.contracts.fields import Name, Request
from recado.contracts.media import MediaRecord
from recado.domain.media.library import ANY_BYTES
from recado.domain.media.uploads import upload_of
from recado.domain.refusal import wrong_field
from recado.scheduler_api import forms
from recado.scheduler_api.auth import MESSAGE_READ, any_of
from recado.scheduler_api.invalid_data import validated
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.responses import stream
from recado.scheduler_api.routing import GuardedRoute, InputRules
from recado.scheduler_api.urls import Id
from recado.store.database import ANSWER_SECONDS
from recado.usecases.media import library, reading
from recado.usecases.tenants import quotas

router = APIRouter(tags=["Media"], route_class=GuardedRoute)

_FORM = forms.FormShape({"file": limits.MEDIA_BYTES})
_UPLOAD = InputRules(max_bytes=limits.MEDIA_BYTES + limits.REQUEST_BYTES, route_reads_body=True)
_FORM_SCHEMA = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
    "additionalProperties": False,
}
_BODY = {"required": True, "content": {"multipart/form-data": {"schema": _FORM_SCHEMA}}}
_READERS = any_of("MESSAGE_READ", "MESSAGE_SUPERVISE", "TENANT_ADMIN")


class _Named(Request):
    file_name: Name | None


@router.post(
    "/media",
    status_code=201,
    dependencies=[*any_of("MESSAGE_CREATE", "MESSAGE_UPDATE"), Depends(_UPLOAD)],
    openapi_extra={"requestBody": _BODY},
)
async def upload_media(request: ApiRequest) -> Data[MediaRecord]:
    """The caller's messages can then name the file by its id. A repeat gives the same id."""
    if (size := (request.declared_size or 0) - limits.REQUEST_BYTES) > 0:
        await request.read(quotas.check_media, size)
    parts = await forms.read_parts(request, _FORM) if forms.is_multipart(request) else {}
    if (part := parts.get("file")) is None or part.file_name is None:
        raise wrong_field("file", "attach it in a multipart form.", "fileRequired")
    if not part.size:
        raise wrong_field("file", "the file is empty.", "emptyFile")
    named = validated(_Named, {"file_name": forms.text_of("file_name", part.file_name) or None})
    upload = await asyncio.to_thread(upload_of, part.path)
    core, who = request.wiring.core, (request.tenant, request.user)
    return Data(data=await library.add(core, *who, upload, part.content_type, named.file_name))


@router.get(
    "/media/{id}",
    response_class=Response,
    responses={200: {"description": "The file, as its own type.", "content": {"*/*": {}}}},
    dependencies=_READERS,
)
async def get_media(request: ApiRequest, id: Id) -> Response:
    """For its uploader, and for whoever may read a message that has it."""
    core, reads_tickets = request.wiring.core, "TENANT_ADMIN" in request.caller.permissions
    async with asyncio.timeout(ANSWER_SECONDS):
        it, parts = await library.read(
            core, request.tenant, request.actor, id, reads_tickets=reads_tickets
        )
    return _download(request, parts, it.size, it.mime_type, it.file_name)


@router.get(
    "/whatsapp/queue/{id}/media",
    response_class=Response,
    responses={200: {"description": "The uploaded file.", "content": {ANY_BYTES: {"schema": {}}}}},
    dependencies=[MESSAGE_READ],
)
async def get_job_media(request: ApiRequest, id: Id) -> Response:
    core = request.wiring.core
    async with asyncio.timeout(ANSWER_SECONDS):
        size, parts = await reading.upload_of(core, request.tenant, request.actor, id)
    return _download(request, parts, size, ANY_BYTES, None)


def _download(
    request: ApiRequest, parts: AsyncIterator[bytes], size: int, mime_type: str, name: str | None
) -> Response:
    named = f"; filename*=UTF-8''{quote(name, safe='')}" if name else ""
    # The bytes are a user's, so no browser may take them for a page or a script of this host.
    headers = {
        "Content-Length": str(size),
        "Content-Type": mime_type,
        "Content-Disposition": f"attachment{named}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return stream(request, parts, mime_type, headers)
