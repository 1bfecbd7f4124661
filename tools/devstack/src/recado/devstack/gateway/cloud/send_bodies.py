"""Checks the body of a send as the Cloud API does, and notes what it holds."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec

from recado.devstack.gateway.cloud.businesses import COUNTRY_CODE, CloudNumber
from recado.devstack.gateway.cloud.errors import GraphError
from recado.devstack.gateway.cloud.media import Attachment, attached, media_failure
from recado.devstack.gateway.cloud.template_sends import read_template
from recado.devstack.gateway.model import Call

_MEDIA_KINDS = ("image", "video", "document", "audio")


class _Text(msgspec.Struct, forbid_unknown_fields=True):
    body: Annotated[str, msgspec.Meta(max_length=4096, pattern=r"\S")]
    preview_url: bool = False


class _Context(msgspec.Struct):
    message_id: Annotated[str, msgspec.Meta(pattern=r"^wamid\.")]


class _Body(msgspec.Struct):
    messaging_product: Literal["whatsapp"]
    recipient_type: Literal["individual"] = "individual"
    to: str | None = None
    recipient: str | None = None
    type: str = "text"
    context: _Context | None = None
    biz_opaque_callback_data: Annotated[str, msgspec.Meta(max_length=512)] | None = None
    text: _Text | None = None
    image: Attachment | None = None
    video: Attachment | None = None
    document: Attachment | None = None
    audio: Attachment | None = None
    template: dict[str, Any] | None = None


@dataclass(slots=True)
class Message:
    digits: str
    category: str | None = None  # None means that it is not a template.
    failure: GraphError | None = None  # Meta finds this only after its answer.


def read_send(number: CloudNumber, raw: bytes, call: Call) -> Message:
    body = msgspec.json.decode(raw, type=_Body)
    call.type, call.callback_data = body.type, body.biz_opaque_callback_data
    message = Message(_recipient(number, body, call))
    kind = body.type
    if kind not in ("text", "template", *_MEDIA_KINDS):
        raise GraphError(131051, f"The simulator takes no message of type '{kind}'.")
    if (content := getattr(body, kind)) is None:
        raise GraphError(100, f"The parameter {kind} is required.")
    if kind == "text":
        call.text = content.body
    elif kind == "template":
        template = read_template(number.business, content, call)
        if call.user_id and template.category == "AUTHENTICATION":
            raise GraphError(131062)
        message.category = template.category
        if call.media:
            kind = template.parts["HEADER"].format.lower()
    else:
        call.text, call.media = content.caption or "", attached(number.business, kind, content)
    if call.media:
        message.failure = media_failure(kind, call.media)
    # A phone shows no quote on a template.
    if body.context and body.type != "template":
        call.quoted_id = body.context.message_id
        call.quoted_from_me = call.quoted_id in number.sent
    return message


def _recipient(number: CloudNumber, body: _Body, call: Call) -> str:
    call.number = body.to or body.recipient or ""
    if body.to:
        digits = re.sub(r"[+() -]", "", body.to)
        if not body.to.startswith(("+", COUNTRY_CODE)):
            digits = COUNTRY_CODE + digits
        if not re.fullmatch(r"[0-9]{8,15}", digits):
            raise GraphError(131009, "The phone number is malformed.")
        if digits == number.digits:
            raise GraphError(131021)
        return digits
    if not body.recipient:
        raise GraphError(100, "The parameter to is required.")
    call.user_id = body.recipient
    if body.recipient not in number.business.users:
        raise GraphError(131009, "This business has met no user with that id.")
    return number.business.users[body.recipient]
