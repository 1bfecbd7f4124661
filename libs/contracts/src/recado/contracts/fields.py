"""Field types and base classes that every shape shares."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StrictStr,
    WithJsonSchema,
    model_serializer,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from .limits import TEXT_CHARACTERS

ERASED = "Its contact was erased, so its number, text, names, file and labels are null."


def digits_of_integer(value: object) -> object:
    return str(value) if type(value) is int else value


def whole_if_it_is(number: float) -> int | float:
    return int(number) if number == int(number) else number


def without_nul(text: str) -> str:
    if "\x00" in text:
        raise PydanticCustomError("notText", "must not contain a NUL character")
    return text


def not_blank(text: str) -> str:
    if not text or text.isspace():
        raise PydanticCustomError("blank", "must not be blank")
    return text


# A length constraint also makes pydantic refuse half a surrogate pair.
Label = Annotated[StrictStr, Field(max_length=256), AfterValidator(without_nul)]
Name = Annotated[Label, AfterValidator(not_blank)]
Caption = Annotated[StrictStr, Field(max_length=TEXT_CHARACTERS), AfterValidator(without_nul)]
Text = Annotated[Caption, AfterValidator(not_blank)]
PathId = Annotated[StrictStr, Field(min_length=1, max_length=128), AfterValidator(without_nul)]
Id = Annotated[
    PathId,
    BeforeValidator(digits_of_integer),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "minLength": 1, "maxLength": 128}, {"type": "integer"}]},
        mode="validation",
    ),
]
Number = Annotated[
    Annotated[StrictStr, Field(max_length=128), AfterValidator(without_nul)],
    BeforeValidator(digits_of_integer),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "maxLength": 128}, {"type": "integer"}]}, mode="validation"
    ),
    Field(description="A phone number as people write it, a JID or a user id."),
]
# A time is kept as text, because what it means depends on the tenant's zone.
Time = Annotated[
    Label,
    Field(
        description="ISO 8601 with a time of day. Without an offset: in the tenant's zone.",
        examples=["2030-01-31T09:00:00-03:00"],
    ),
]


class Camel(BaseModel):
    """Snake case in Python, camel case on the wire."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Snake(BaseModel):
    model_config = ConfigDict(defer_build=True)


def _folded(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """The known field that an unknown one was probably meant as."""
    meant = {_folded(other): other for other in known}
    if "sendat" in meant:
        meant["scheduledat"] = meant["sendat"]
    return meant.get(_folded(name))


@cache
def _names(shape: type[BaseModel]) -> tuple[list[str], frozenset[str]]:
    wire_names = [field.alias or name for name, field in shape.model_fields.items()]
    return wire_names, frozenset([*wire_names, *shape.model_fields])


class Request(Snake):
    """An unknown field is refused, because dropping it could change what the request means."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_misspelt_fields(cls, data: Any) -> Any:
        """Names the right spelling, even in a request that ignores other unknown fields."""
        if isinstance(data, dict):
            wire_names, accepted = _names(cls)
            for name in data.keys() - accepted:
                if meant := near_miss(name, wire_names):
                    context = {"field": name, "meant": meant}
                    raise PydanticCustomError("unknownField", "the field is spelt {meant}", context)
        return data


class CamelRequest(Camel, Request):
    pass


class Changes(Request):
    """An edit. A null removes a field that is `removable`, and leaves any other as it is."""

    removable: ClassVar[tuple[str, ...]]
    choices: ClassVar[tuple[str, ...]]

    def changes(self, name: str) -> bool:
        if name in self.removable:
            return name in self.model_fields_set
        return getattr(self, name) is not None

    @model_serializer(mode="wrap")
    def _without_untouched(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Written out as null, they would ask to be removed."""
        fields: dict[str, Any] = serialize(self)
        for name in set(self.removable) - self.model_fields_set:
            fields.pop(name, None)
            fields.pop(to_camel(name), None)
        return fields

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not any(map(self.changes, self.choices)):
            *others, last = (type(self).model_fields[it].alias or it for it in self.choices)
            raise PydanticCustomError("nothingToChange", f"give {', '.join(others)} or {last}")
        return self


def check_not_both(request: Request, name: str, other: str) -> None:
    if getattr(request, name) is not None and getattr(request, other) is not None:
        raise _fault("conflictingValues", request, name, other)


def check_one_of(request: Request, name: str, other: str) -> None:
    check_not_both(request, name, other)
    if getattr(request, name) is None and getattr(request, other) is None:
        raise _fault("required", request, name, other)


def _fault(reason: str, request: Request, *names: str) -> PydanticCustomError:
    field, other = (type(request).model_fields[it].alias or it for it in names)
    return PydanticCustomError(reason, f"give it or {other}", {"field": field})


# The host's own records use this, because they have many more fields. So do requests that stop a
# message, because the message would be sent if they were refused.
IGNORES_OTHER_FIELDS = ConfigDict(extra="ignore")
