"""The JSON of the request that sends a message."""

from typing import Any

from recado.domain.contacts.numbers import PHONE_SUFFIX, USER_SUFFIX, display_number
from recado.domain.gateway import Outgoing, Refused
from recado.domain.media.filenames import document_name
from recado.domain.templates.definitions import Button, Header
from recado.gateways.cloud.templates import Fitted
from recado.gateways.cloud.uploads import Uploaded
from recado.gateways.message_ids import is_cloud_id

Json = dict[str, Any]

LONGEST_TEXT = 4096
LONGEST_CAPTION = 1024
# These are the `sub_type` and the type of parameter of each button that is not a link.
_BUTTONS = {"quick_reply": ("quick_reply", "payload"), "copy_code": ("copy_code", "coupon_code")}


def fault_of(outgoing: Outgoing) -> Refused | None:
    """Meta would refuse these too, but with a code that does not say why."""
    if not outgoing.address.endswith((PHONE_SUFFIX, USER_SUFFIX)):
        return Refused("This gateway sends to no group, and knows no @lid.", "unsupported")
    is_text = outgoing.form == "text"
    what, most = ("text", LONGEST_TEXT) if is_text else ("caption", LONGEST_CAPTION)
    if outgoing.template is None and len(outgoing.text) > most:
        return Refused(f"The Cloud API takes no {what} of over {most} characters.", "unsupported")
    return None


def text_message(outgoing: Outgoing) -> Json:
    return _message(outgoing, "text", {"body": outgoing.text, "preview_url": False})


def file_message(outgoing: Outgoing, uploaded: Uploaded) -> Json:
    content: Json = {"id": uploaded.media_id}
    if outgoing.text and outgoing.form != "audio":
        content["caption"] = outgoing.text
    if outgoing.file_name and outgoing.form == "document":
        content["filename"] = outgoing.file_name
    if uploaded.is_voice_note:
        content["voice"] = True
    return _message(outgoing, outgoing.form, content)


def template_message(outgoing: Outgoing, fitted: Fitted) -> Json:
    template, components = fitted.template, list[Json]()
    if template.header and fitted.header:
        parameter = _header_value(fitted.header, template.header)
        components.append({"type": "header", "parameters": [parameter]})
    if template.parameters:
        names = template.names or [None] * len(template.parameters)
        parameters = list(map(_text_value, template.parameters, names))
        components.append({"type": "body", "parameters": parameters})
    for index, (button, value) in enumerate(zip(fitted.buttons, template.buttons, strict=False)):
        if value:
            components.append(_button(index, button, value))
    content: Json = {"name": template.name, "language": {"code": template.language}}
    if components:
        content["components"] = components
    return _message(outgoing, "template", content)


def _message(outgoing: Outgoing, kind: str, content: Json) -> Json:
    message: Json = {"messaging_product": "whatsapp", "recipient_type": "individual"}
    if outgoing.address.endswith(USER_SUFFIX):
        message["recipient"] = display_number(outgoing.address)
    else:
        # Without the plus, Meta may put the sender's country code in front.
        message["to"] = f"+{display_number(outgoing.address)}"
    # A template shows no quote, and another gateway's id would have the message refused.
    if kind != "template" and outgoing.quoted_id and is_cloud_id(outgoing.quoted_id):
        message["context"] = {"message_id": outgoing.quoted_id}
    if outgoing.claim_id:
        message["biz_opaque_callback_data"] = outgoing.claim_id
    return message | {"type": kind, kind: content}


def _text_value(value: str, variable: str | None) -> Json:
    is_named = variable is not None and not variable.isdecimal()
    return {"type": "text", "text": value} | ({"parameter_name": variable} if is_named else {})


def _header_value(header: Header, value: str) -> Json:
    if header.format == "text":
        return _text_value(value, header.variable)
    file = {"link": value}
    if header.format == "document":
        file["filename"] = document_name(None, None, value, "application/pdf")
    return {"type": header.format, header.format: file}


def _button(index: int, button: Button, value: str) -> Json:
    sub_type, kind = _BUTTONS.get(button.type, ("url", "text"))
    parameters = [{"type": kind, kind: value}]
    return {"type": "button", "sub_type": sub_type, "index": index, "parameters": parameters}
