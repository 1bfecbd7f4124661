"""Turns stored shapes into bytes and back, whichever release wrote them.

A shape's version is 1, and one more for each of its upcasters. A release may add fields without
a new version: the one before it sets them aside, and writes them back with the row.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import inspect
from pydantic import BaseModel

from recado.domain.contents import Content
from recado.domain.stored import ONLY_SHOWN, UNKNOWN, Stored

T = TypeVar("T")
Upcaster = Callable[[dict[str, Any]], dict[str, Any]]

# By shape, the steps from each version to the next. Every shape is still at its first.
UPCASTERS: dict[Any, Sequence[Upcaster]] = {}
_VERSION = "_version"
_UNKNOWN_BYTES = UNKNOWN.encode()
# A quotation mark inside a text is escaped, so in JSON this can only be a field's name.
_UNKNOWN_KEY = b'"%b":{' % _UNKNOWN_BYTES

encode = msgspec.json.encode


def to_json(model: BaseModel) -> bytes:
    return model.__pydantic_serializer__.to_json(model)


class Unreadable(ValueError):
    """What is stored is damaged, or a later release wrote it in a way that this one cannot read."""


class Codec(Generic[T]):
    """It writes JSON, or with `binary`, MessagePack."""

    def __init__(
        self, shape: type[T], *, binary: bool = False, upcasters: Sequence[Upcaster] | None = None
    ) -> None:
        wire: Any = msgspec.msgpack if binary else msgspec.json
        self.shape = shape
        self._upcasters = UPCASTERS.get(shape, ()) if upcasters is None else upcasters
        self._version = len(self._upcasters) + 1
        self._read: Callable[[bytes], T] = wire.Decoder(shape, dec_hook=_content_by_id).decode
        self._read_untyped: Callable[[bytes], Any] = wire.decode
        self._write: Callable[[Any], bytes] = wire.Encoder(enc_hook=_id_of_content).encode

    def encode(self, value: T) -> bytes:
        data = self._write(value)
        if self._version == 1:
            return data
        return self._write(self._read_untyped(data) | {_VERSION: self._version})

    def decode(self, data: bytes) -> T:
        if self._version == 1 and _UNKNOWN_BYTES not in data:
            try:
                return self._read(data)
            except msgspec.DecodeError:
                pass  # Another release wrote it.
        try:
            document = self._upcast(self._read_untyped(data))
            return self._read(self._write(_set_aside(document, _type_of(self.shape))))
        except msgspec.DecodeError as error:
            raise Unreadable(f"this release cannot read a {self.shape.__name__}: {error}") from None

    def _upcast(self, document: Any) -> Any:
        version = document.pop(_VERSION, 1) if isinstance(document, dict) else 1
        if version > self._version:
            raise Unreadable(f"a later release wrote version {version} of {self.shape.__name__}")
        for upcast in self._upcasters[version - 1 :]:
            document = upcast(document)
        return document


codec_of: Callable[[Any], Codec[Any]] = cache(Codec)


def has_unknown_fields(value: Stored) -> bool:
    return _UNKNOWN_KEY in codec_of(type(value)).encode(value)


def without_unknown_fields(value: Any) -> Any:
    """As plain values, for comparing."""

    def bare(it: Any) -> Any:
        if isinstance(it, dict):
            return {name: bare(inner) for name, inner in it.items() if name != UNKNOWN}
        return type(it)(map(bare, it)) if isinstance(it, list | tuple) else it

    return bare(msgspec.to_builtins(value, enc_hook=_id_of_content))


def fill(content: Content[Any], data: str) -> None:
    content.value = codec_of(content.shape).decode(data.encode())


def _id_of_content(content: Content[Any]) -> int:
    return content.id


def _content_by_id(annotation: Any, content_id: Any) -> Content[Any]:
    return Content(content_id, None, annotation.__args__[0])


_type_of: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def _set_aside(value: Any, expected: inspect.Type) -> Any:
    """Moves the fields that this release does not know into their struct's `unknown`."""
    match expected, value:
        case inspect.StructType(fields=fields, tag_field=tag), dict():
            types = {field.encode_name: field.type for field in fields}
            known = {tag: value.pop(tag)} if tag in value else {}
            unknown: dict[str, Any] = {}
            # What an earlier release has set aside may be known to this one.
            for name, it in (value.pop(UNKNOWN, {}) | value).items():
                if name in types and not _is_new_word(it, types[name]):
                    known[name] = _set_aside(it, types[name])
                else:
                    unknown[name] = it
            return known | {UNKNOWN: unknown} if unknown else known
        case inspect.DictType(value_type=inner), dict():
            return {name: _set_aside(it, inner) for name, it in value.items()}
        case inspect.CollectionType(item_type=inner), list():
            return [_set_aside(it, inner) for it in value]
        case inspect.UnionType(types=choices), _:
            return _set_aside(value, next((it for it in choices if _tags(it, value)), choices[0]))
    return value


def _tags(choice: inspect.Type, value: Any) -> bool:
    """A union is of structs that each have their tag, or else of one type and then None."""
    if not isinstance(choice, inspect.StructType) or not isinstance(value, dict):
        return False
    return value.get(choice.tag_field) == choice.tag


def _is_new_word(value: Any, expected: inspect.Type) -> bool:
    match expected:
        case inspect.Metadata(
            type=inspect.UnionType(types=(inspect.LiteralType(values=words), _)), extra=extra
        ):
            return extra == ONLY_SHOWN.extra and isinstance(value, str) and value not in words
    return False
