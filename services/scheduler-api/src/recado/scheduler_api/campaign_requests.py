"""Reads a new campaign from either of its two forms: JSON, or multipart with a file."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from pydantic_core import from_json

from recado.contracts import limits
from recado.contracts.campaigns import CampaignInput, CampaignOptions
from recado.domain.campaigns.list_rules import ListRules
from recado.domain.media.uploads import Upload, upload_of
from recado.domain.refusal import wrong_field
from recado.scheduler_api import forms
from recado.scheduler_api.bodies import is_small
from recado.scheduler_api.invalid_data import check_value_count, validated
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.workers import json_bodies, lists
from recado.sheets.checked_rows import CheckedRows
from recado.sheets.reading import encoding_needs_csv
from recado.usecases.campaigns.intake import ReadRecipients
from recado.usecases.plumbing.idempotency import IdempotencyKey

CheckList = Callable[[Path, CampaignOptions, ListRules], CheckedRows]

MAX_BYTES = limits.LIST_BYTES + limits.MEDIA_BYTES + limits.REQUEST_BYTES

_FORM = forms.FormShape(
    {"file": limits.LIST_BYTES, "media": limits.MEDIA_BYTES}, CampaignOptions.model_fields
)
# Browsers send an untouched field as empty. An empty dry_run must not be taken for false.
_KEPT_WHEN_EMPTY = ("message", "dry_run")
_SHORT_LIST_BYTES = limits.MIB
_FLAGS = {"true": True, "1": True, "on": True, "false": False, "0": False, "off": False}


@dataclass(frozen=True)
class CampaignRequest:
    options: CampaignOptions
    recipients: ReadRecipients
    upload: Upload | None
    idempotency_key: IdempotencyKey | None


def check_declared_size(request: ApiRequest) -> None:
    if not forms.is_multipart(request):
        request.max_bytes = limits.LIST_BYTES
    request.check_size(request.declared_size or 0)


async def read(request: ApiRequest) -> CampaignRequest:
    return await (_read_form(request) if forms.is_multipart(request) else _read_json(request))


def _with_dry_run_of_query(request: ApiRequest, fields: dict[str, Any]) -> dict[str, Any]:
    """Ignoring dry_run in the query would send a campaign that was only meant to be tried."""
    text = request.query_params.get("dry_run")
    if text is None:
        return fields
    flag = _FLAGS.get(text.lower(), text)
    if fields.get("dry_run", flag) != flag:
        complaint = "is given twice, with different values. Give it once."
        raise wrong_field("dry_run", complaint, "dryRunDiffers")
    return fields | {"dry_run": flag}


def _check_media_fields(options: CampaignOptions) -> None:
    for name in ("media_type", "mime_type", "file_name"):
        if not options.has_media and getattr(options, name) is not None:
            complaint = f"describes media, and there is none. Add media, or leave {name} out."
            raise wrong_field(name, complaint, "mediaRequired")


def _in_worker(
    request: ApiRequest, check: CheckList, source: Path, options: CampaignOptions
) -> ReadRecipients:
    # A small workbook can unpack to hundreds of MiB.
    is_quick = source.stat().st_size < _SHORT_LIST_BYTES and not is_zipfile(source)

    def read(rules: ListRules) -> Awaitable[CheckedRows]:
        return request.in_worker(partial(check, source, options, rules), is_quick=is_quick)

    return read


async def _read_json(request: ApiRequest) -> CampaignRequest:
    await request.spool_json()
    check_value_count(body := await request.json())
    body |= _with_dry_run_of_query(request, body)
    options = validated(CampaignInput, body)
    _check_media_fields(options)
    if options.encoding is not None:
        raise encoding_needs_csv()
    assert request.spooled is not None
    recipients = _in_worker(request, lists.check_json, request.spooled, options)
    key = None if options.dry_run else await request.idempotency_key_of_body()
    return CampaignRequest(options, recipients, request.upload, key)


async def _read_form(request: ApiRequest) -> CampaignRequest:
    parts = await forms.read_parts(request, _FORM)
    sheet, media, upload = parts.pop("file", None), parts.get("media"), None
    if sheet is None or sheet.file_name is None:
        raise wrong_field("file", "attach the recipients as a CSV or XLSX file.", "fileRequired")

    fields: dict[str, Any] = {}
    # A long text in `media` is base64, which a worker decodes from disk.
    if media is not None and media.file_name is None and media.size > limits.REQUEST_BYTES:
        taking = partial(json_bodies.take_text_part, parts.pop("media").path)
        fields["media"], upload = await request.in_worker(taking, is_quick=is_small(media.path))
    # A browser sends a file field in which nothing was chosen with no name and no bytes.
    elif media is not None and media.file_name is not None and (media.file_name or media.size):
        upload = await asyncio.to_thread(upload_of, media.path)
        family = (media.content_type or "").partition("/")[0]
        fields = {
            "media": upload.sha256,
            "media_type": family if family in ("image", "video") else "document",
            "mime_type": media.content_type,
            "file_name": forms.text_of("file_name", media.file_name) or None,
        }
    # The text parts come last, so that they override what the attached file says of itself.
    texts = {name: part for name, part in parts.items() if part.file_name is None}
    request.hold(sum(part.size for part in texts.values()))
    for name, part in texts.items():
        if part.size or name in _KEPT_WHEN_EMPTY:
            fields[name] = _field_value(name, forms.text_of(name, part.path.read_bytes()))
    check_value_count(fields)
    options = validated(CampaignOptions, _with_dry_run_of_query(request, fields))
    _check_media_fields(options)

    listed = await asyncio.to_thread(upload_of, sheet.path)
    key = None if options.dry_run else request.idempotency_key((fields, listed.sha256))
    recipients = _in_worker(request, lists.check_file, sheet.path, options)
    return CampaignRequest(options, recipients, upload, key)


def _field_value(name: str, text: str) -> object:
    if name in ("dry_run", "cancel_on_reply", "allow_repeats"):
        return _FLAGS.get(text.lower(), text)
    if name == "send_before_seconds":
        with suppress(ValueError):
            return from_json(text)
    if name in ("recurrence", "metadata", "template"):
        try:
            return from_json(text)
        except ValueError:
            raise wrong_field(name, "must be a JSON object.", "objectRequired") from None
    # Browsers send each line break in a form as CRLF.
    return text.replace("\r\n", "\n")


def openapi() -> dict[str, Any]:
    """Describes the two bodies by hand, because FastAPI lets a route declare only one."""
    template = "#/components/schemas/{model}"
    as_json = CampaignInput.model_json_schema(ref_template=template)
    as_form = CampaignOptions.model_json_schema(ref_template=template)
    del as_json["$defs"], as_form["$defs"], as_json["properties"]["encoding"]
    binary = {"type": "string", "format": "binary"}
    as_form["properties"] |= {
        "file": binary | {"description": "CSV or XLSX."},
        "media": binary | {"description": "A file, an http(s) address, or base64."},
    }
    as_form["required"].append("file")
    content = {"application/json": {"schema": as_json}, "multipart/form-data": {"schema": as_form}}
    return {"requestBody": {"required": True, "content": content}}
