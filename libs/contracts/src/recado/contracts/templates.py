"""WhatsApp's templates: the approved texts that may leave outside the 24-hour window."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr, TypeAdapter, WrapValidator

from .fields import Name, Request, Snake, digits_of_integer, not_blank, without_nul
from .limits import TEMPLATE_VALUE_CHARACTERS, TEMPLATE_VALUES

FALLBACK = "It leaves in place of the text where the 24-hour window is closed."
FALLBACK_USED = "The window was closed, so its latest attempt was with the fallback template."

HeaderFormat = Literal["text", "image", "video", "document", "location"]
Value = Annotated[
    Annotated[StrictStr, Field(max_length=TEMPLATE_VALUE_CHARACTERS)],
    AfterValidator(without_nul),
    AfterValidator(not_blank),
    BeforeValidator(digits_of_integer),
]
_InOrder = Annotated[list[Value], Field(max_length=TEMPLATE_VALUES)]
_ByName = Annotated[dict[Name, Value], Field(max_length=TEMPLATE_VALUES)]
_IN_ORDER, _BY_NAME = TypeAdapter(_InOrder), TypeAdapter(_ByName)


def _as_given(values: object, _: object) -> object:
    """A union would report each fault once for a list and once for an object."""
    return (_BY_NAME if isinstance(values, dict) else _IN_ORDER).validate_python(values)


_Parameters = Annotated[_InOrder | _ByName, WrapValidator(_as_given)]


class Template(Request):
    """A template, and the values that fill it."""

    name: Name
    language: Name = Field(examples=["pt_BR"])
    parameters: _Parameters | None = Field(
        default=None, description="The body's values, in order or by name."
    )
    header: Value | None = Field(
        default=None, description="The value of the header's variable, or the URL of its file."
    )
    buttons: Annotated[list[Value | None], Field(max_length=10)] | None = Field(
        default=None,
        description="A value for each button that needs one. Or an entry for every button, with "
        "null where there is none, so that a quick reply can have a payload.",
    )


class TemplateHeader(Snake):
    format: HeaderFormat
    text: str | None
    needs_value: bool


class TemplateButton(Snake):
    type: str = Field(examples=["quick_reply", "url", "phone_number", "copy_code"])
    text: str
    needs_value: bool


class TemplateRecord(Snake):
    name: str
    language: str
    status: str = Field(description="Only `APPROVED` can be sent.")
    category: str = Field(examples=["MARKETING", "UTILITY", "AUTHENTICATION"])
    header: TemplateHeader | None
    body: str
    variables: list[str] = Field(description="Those of the body: `1`, `2` and so on, or names.")
    footer: str | None
    buttons: list[TemplateButton]
