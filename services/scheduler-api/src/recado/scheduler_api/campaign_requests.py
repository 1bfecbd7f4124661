"""Reads a new campaign from either of its two forms: JSON, or multipart with a file."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.datastructures import UploadFile

from recado.contracts import limits
from recado.contracts.campaigns import CampaignInput, CampaignOptions
from recado.domain.list_entries import too_many_recipients
from recado.domain.recipients import recipients_of_list, recipients_of_table
from recado.domain.refusal import Refusal
from recado.scheduler_api import campaign_form
from recado.scheduler_api.call import Call
from recado.scheduler_api.errors import invalid_data
from recado.sheets.reading import encoding_needs_csv, read_table
from recado.usecases.campaign_intake import ReadRecipients, RecipientList

# Browsers send an untouched field as empty. An empty dry_run must not be taken for false.
_KEPT_WHEN_EMPTY = ("message", "dry_run")
_FLAGS = {"true": True, "1": True, "on": True, "false": False, "0": False, "off": False}


@dataclass(frozen=True)
class CampaignRequest:
    options: CampaignOptions
    recipients: ReadRecipients
    media: bytes | None
    # What makes a repeat the same request.
    identity: object


def check_declared_size(call: Call) -> None:
    if not _is_multipart(call):
        call.max_bytes = limits.LIST_BYTES
    call.check_declared_size()


async def read(call: Call) -> CampaignRequest:
    try:
        return await (_read_form(call) if _is_multipart(call) else _read_json(call))
    except ValidationError as error:
        raise invalid_data(error) from None


def _is_multipart(call: Call) -> bool:
    return call.headers.get("content-type", "").lower().startswith("multipart/")


def _with_dry_run_of_query(call: Call, fields: dict[str, Any]) -> dict[str, Any]:
    """Ignoring it there would send a campaign that was only meant to be tried."""
    text = call.query_params.get("dry_run")
    if text is None:
        return fields
    flag = _FLAGS.get(text.lower(), text)
    if fields.get("dry_run", flag) != flag:
        detail = "dry_run: is given twice, with different values. Give it once."
        raise Refusal("invalidRequest", detail, "dryRunDiffers", field="dry_run")
    return fields | {"dry_run": flag}


def _check_media_fields(options: CampaignOptions) -> None:
    for name in ("media_type", "mime_type", "file_name"):
        if options.media is None and getattr(options, name) is not None:
            raise Refusal(
                "invalidRequest",
                f"{name}: describes media, and there is none. Add media, or leave {name} out.",
                "mediaRequired",
                field=name,
            )


async def _read_json(call: Call) -> CampaignRequest:
    body = await call.json()
    if isinstance(body, dict):
        body = _with_dry_run_of_query(call, body)
        if isinstance(listed := body.get("recipients"), list) and len(listed) > limits.LIST_ROWS:
            raise too_many_recipients()
    campaign = CampaignInput.model_validate(body)
    _check_media_fields(campaign)
    if campaign.encoding is not None:
        raise encoding_needs_csv()

    def recipients(country: str | None) -> RecipientList:
        rows = recipients_of_list(
            campaign.recipients,
            campaign.message,
            number_column=campaign.number_column,
            country=country,
        )
        return RecipientList(rows)

    return CampaignRequest(campaign, recipients, None, body)


async def _read_form(call: Call) -> CampaignRequest:
    form = await campaign_form.read_parts(call)
    fields: dict[str, Any] = {
        name: _field_value(name, value)
        for name, value in form.items()
        if isinstance(value, str) and (value or name in _KEPT_WHEN_EMPTY)
    }
    sheet, media = form.get("file"), form.get("media")
    if not isinstance(sheet, UploadFile):
        detail = "file: attach the recipients as a CSV or XLSX file."
        raise Refusal("invalidRequest", detail, "fileRequired", field="file")
    file, content = await sheet.read(), None
    # A browser sends a file field in which nothing was chosen with no name and no bytes.
    if isinstance(media, UploadFile) and (media.filename or media.size):
        content = await media.read()
        family = (media.content_type or "").partition("/")[0]
        fields = {
            "media": sha256(content).hexdigest(),
            "media_type": family if family in ("image", "video") else "document",
            "mime_type": media.content_type,
            "file_name": media.filename or None,
        } | fields
    await form.close()
    options = CampaignOptions.model_validate(_with_dry_run_of_query(call, fields))
    _check_media_fields(options)

    def recipients(country: str | None) -> RecipientList:
        table = read_table(file, country=country, encoding=options.encoding)
        rows = recipients_of_table(
            table,
            options.message,
            number_column=options.number_column,
            country=country,
            hidden=table.hidden,
        )
        return RecipientList(rows, table.encoding, table.other_sheets)

    return CampaignRequest(options, recipients, content, (fields, sha256(file).hexdigest()))


def _field_value(name: str, text: str) -> object:
    if name in ("dry_run", "cancel_on_reply"):
        return _FLAGS.get(text.lower(), text)
    if name == "recurrence":
        try:
            return from_json(text)
        except ValueError:
            detail = "recurrence: must be a JSON object."
            raise Refusal("invalidRequest", detail, "objectRequired", field=name) from None
    # Browsers send each line break in a form as CRLF.
    return text.replace("\r\n", "\n")


def openapi() -> dict[str, Any]:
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
    report = {"schema": {"$ref": template.format(model="Data_CampaignReport_")}}
    dry_run = {"description": "The report of a dry run.", "content": {"application/json": report}}
    return {"requestBody": {"required": True, "content": content}, "responses": {"200": dry_run}}
