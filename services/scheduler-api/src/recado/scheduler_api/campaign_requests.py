"""Reads a new campaign from either of its two forms: JSON, or multipart with a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from recado.contracts import limits
from recado.contracts.campaigns import CampaignInput, CampaignOptions
from recado.domain.recipients import (
    Recipient,
    Rejected,
    recipients_of_list,
    recipients_of_table,
    too_many_recipients,
)
from recado.domain.refusal import Refusal
from recado.scheduler_api.call import Call
from recado.scheduler_api.errors import invalid_data
from recado.sheets.reading import read_table
from recado.usecases.campaign_intake import ReadRecipients

MAX_BYTES = limits.LIST_BYTES + limits.MEDIA_BYTES + limits.REQUEST_BYTES
_PART_BYTES = {"file": limits.LIST_BYTES, "media": limits.MEDIA_BYTES}
_FLAGS = {"true": True, "1": True, "on": True, "false": False, "0": False, "off": False}


@dataclass(frozen=True)
class CampaignRequest:
    options: CampaignOptions
    recipients: ReadRecipients
    media: bytes | None
    # What makes a repeat the same request.
    identity: object


class _FormParser(MultiPartParser):
    """Keeps files in memory, and stops at the first byte over a part's own limit."""

    spool_max_size = MAX_BYTES
    _part_size = 0

    def on_part_begin(self) -> None:
        super().on_part_begin()
        self._part_size = 0

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        name = self._current_part.field_name
        most = _PART_BYTES.get(name, limits.REQUEST_BYTES)
        self._part_size += end - start
        if self._part_size > most:
            raise Refusal("tooLarge", f"The part {name[:64]} is over {most // limits.MIB} MiB.")
        super().on_part_data(data, start, end)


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


def _dry_run_in_query(call: Call) -> dict[str, Any]:
    """Ignoring it there would send a campaign that was only meant to be tried."""
    flag = call.query_params.get("dry_run")
    return {} if flag is None else {"dry_run": _FLAGS.get(flag.lower(), flag)}


async def _read_json(call: Call) -> CampaignRequest:
    body = await call.json()
    if isinstance(body, dict):
        body |= _dry_run_in_query(call)
        if isinstance(listed := body.get("recipients"), list) and len(listed) > limits.LIST_ROWS:
            raise too_many_recipients()
    campaign = CampaignInput.model_validate(body)

    def recipients(country: str | None) -> Iterator[Recipient | Rejected]:
        return recipients_of_list(campaign.recipients, campaign.message, country=country)

    return CampaignRequest(campaign, recipients, None, body)


async def _read_form(call: Call) -> CampaignRequest:
    try:
        parser = _FormParser(
            call.headers, call.stream(), max_files=2, max_fields=32, max_part_size=MAX_BYTES
        )
        form = await parser.parse()
    except (MultiPartException, FormParserError, LookupError) as error:
        raise Refusal("invalidRequest", f"body: is not a valid form ({error}).") from None
    fields: dict[str, Any] = {
        name: _field_value(name, value)
        for name, value in form.items()
        if isinstance(value, str) and (value or name == "message")
    }
    sheet, media = form.get("file"), form.get("media")
    if not isinstance(sheet, UploadFile):
        raise Refusal("invalidRequest", "file: attach the recipients as a CSV or XLSX file.")
    table, content = await sheet.read(), None
    if isinstance(media, UploadFile) and media.filename:
        content = await media.read()
        family = (media.content_type or "").partition("/")[0]
        fields = {
            "media": sha256(content).hexdigest(),
            "media_type": family if family in ("image", "video") else "document",
            "mime_type": media.content_type,
            "file_name": media.filename,
        } | fields
    await form.close()
    options = CampaignOptions.model_validate(fields | _dry_run_in_query(call))

    def recipients(country: str | None) -> Iterator[Recipient | Rejected]:
        rows = read_table(table, country=country)
        return recipients_of_table(
            rows, options.message, number_column=options.number_column, country=country
        )

    return CampaignRequest(options, recipients, content, (fields, sha256(table).hexdigest()))


def _field_value(name: str, text: str) -> object:
    if name in ("dry_run", "cancel_on_reply"):
        return _FLAGS.get(text.lower(), text)
    if name == "recurrence":
        try:
            return from_json(text)
        except ValueError:
            raise Refusal("invalidRequest", "recurrence: must be a JSON object.") from None
    # Browsers send each line break in a form as CRLF.
    return text.replace("\r\n", "\n")


def openapi() -> dict[str, Any]:
    template = "#/components/schemas/{model}"
    as_json = CampaignInput.model_json_schema(ref_template=template)
    as_form = CampaignOptions.model_json_schema(ref_template=template)
    del as_json["$defs"], as_form["$defs"]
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
