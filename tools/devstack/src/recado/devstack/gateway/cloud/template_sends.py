"""Checks a send's parameters against its template, and fills the template in."""

import re
from typing import Annotated

import msgspec

from recado.devstack.gateway.cloud.businesses import Business
from recado.devstack.gateway.cloud.errors import GraphError
from recado.devstack.gateway.cloud.media import Attachment, attached
from recado.devstack.gateway.cloud.templates import VARIABLE, Button, Template, variables
from recado.devstack.gateway.model import Call
from recado.devstack.gateway.world import Json

_LONGEST = {"header": 60, "body": 1024}
_LONGEST_COUPON = 20
_UNSENDABLE = {"PAUSED": 132015, "DISABLED": 132016}
_BUTTON_PARAMETERS = {"URL": "text", "QUICK_REPLY": "payload", "COPY_CODE": "coupon_code"}


class _Localized(msgspec.Struct):
    fallback_value: str


class _Parameter(msgspec.Struct):
    type: str
    parameter_name: str | None = None
    text: str | None = None
    payload: str | None = None
    coupon_code: str | None = None
    currency: _Localized | None = None
    date_time: _Localized | None = None
    image: Attachment | None = None
    video: Attachment | None = None
    document: Attachment | None = None

    def __post_init__(self) -> None:
        self.type = self.type.lower()


class _Component(msgspec.Struct):
    type: str
    sub_type: str = ""
    index: int | Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,2}$")] | None = None
    parameters: tuple[_Parameter, ...] = ()


class _Language(msgspec.Struct):
    code: str


class _Send(msgspec.Struct):
    name: str
    language: _Language
    components: tuple[_Component, ...] = ()


def read_template(business: Business, fields: Json, call: Call) -> Template:
    send = msgspec.convert(fields, _Send)
    name, language = send.name, send.language.code
    call.template = {"name": name, "language": language, "components": fields.get("components", [])}
    template = business.templates.get((name, language))
    if template is None or template.status not in ("APPROVED", *_UNSENDABLE):
        raise GraphError(132001, f"template name ({name}) does not exist in {language}")
    if template.status in _UNSENDABLE:
        raise GraphError(_UNSENDABLE[template.status], f"The template {name} has low quality.")
    given = _by_place(send.components)
    header = template.parts.get("HEADER")
    header_parameters = given.pop("header", _Component("header")).parameters
    if header is None or header.format == "TEXT":
        _fill(template, "header", header.text if header else "", header_parameters)
    else:
        kind = header.format.lower()
        if [parameter.type for parameter in header_parameters] != [kind]:
            raise GraphError(132012, f"header: Format mismatch, expected {header.format}")
        if kind != "location":
            call.media = attached(business, kind, getattr(header_parameters[0], kind))
    body_parameters = given.pop("body", _Component("body")).parameters
    call.text = _fill(template, "body", template.parts["BODY"].text, body_parameters)
    buttons = template.parts["BUTTONS"].buttons if "BUTTONS" in template.parts else ()
    for index, button in enumerate(buttons):
        _check_button(index, button, given.pop(f"button {index}", None))
    if given:
        raise GraphError(100, f"The template takes nothing for: {', '.join(given)}.")
    return template


def _by_place(components: tuple[_Component, ...]) -> dict[str, _Component]:
    places: dict[str, _Component] = {}
    for component in components:
        place = component.type.lower()
        if place == "button":
            place = f"button {component.index}"
        if places.setdefault(place, component) is not component:
            raise GraphError(100, f"The component {place} is given twice.")
    return places


def _fill(template: Template, place: str, text: str, parameters: tuple[_Parameter, ...]) -> str:
    names = variables(text)
    values = [_text_of(place, parameter) for parameter in parameters]
    if len(values) != len(names):
        raise GraphError(
            132000,
            f"{place}: number of localizable_params ({len(values)}) does not match "
            f"the expected number of params ({len(names)})",
        )
    given_names = [parameter.parameter_name or "" for parameter in parameters]
    if template.is_named:
        if sorted(given_names) != sorted(names):
            raise GraphError(100, f"{place}: Parameter name is missing, empty or unknown")
        names = given_names
    elif any(given_names):
        raise GraphError(100, f"{place}: A positional parameter takes no name")
    by_name = dict(zip(names, values, strict=True))
    filled = VARIABLE.sub(lambda found: by_name[found[1]], text)
    if len(filled) > _LONGEST[place]:
        raise GraphError(132005, f"{place}: The text is over {_LONGEST[place]} characters")
    return filled


def _text_of(place: str, parameter: _Parameter) -> str:
    if parameter.type not in ("text", "currency", "date_time"):
        raise GraphError(132012, f"{place}: Format mismatch, expected TEXT")
    value = getattr(parameter, parameter.type)
    text: str | None = value.fallback_value if isinstance(value, _Localized) else value
    if not text:
        raise GraphError(131008, f"{place}: Parameter of type text is missing text value")
    if re.search(r"[\n\t]| {5}", text):
        raise GraphError(
            100, "Param text cannot have new-line/tab characters or more than 4 consecutive spaces"
        )
    return text


def _check_button(index: int, button: Button, given: _Component | None) -> None:
    where = f"buttons: Button at index {index} of type {button.type}"
    required = button.type == "COPY_CODE" or bool(variables(button.url))
    if given and given.sub_type.upper() != button.type:
        raise GraphError(132012, f"{where} was given the sub_type '{given.sub_type}'")
    if not (given and given.parameters):
        if required:
            raise GraphError(131008, f"{where} requires a parameter")
        return
    if len(given.parameters) > 1 or not (required or button.type == "QUICK_REPLY"):
        raise GraphError(132000, f"{where} was given too many parameters")
    [parameter], kind = given.parameters, _BUTTON_PARAMETERS[button.type]
    if parameter.type != kind:
        raise GraphError(132012, f"{where} takes a parameter of type {kind}")
    if not getattr(parameter, kind):
        raise GraphError(131008, f"{where} requires a parameter")
    if kind == "text":
        _text_of("buttons", parameter)
    if len(parameter.coupon_code or "") > _LONGEST_COUPON:
        raise GraphError(100, f"{where} takes at most {_LONGEST_COUPON} characters")
