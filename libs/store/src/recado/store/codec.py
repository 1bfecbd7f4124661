"""Stored state as JSON. The contracts' pydantic models can stand inside the domain's structs."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from pydantic import BaseModel

T = TypeVar("T")


def to_json(model: BaseModel) -> bytes:
    return model.__pydantic_serializer__.to_json(model)


def _encode_model(model: BaseModel) -> msgspec.Raw:
    return msgspec.Raw(to_json(model))


def _decode_model(shape: type[BaseModel], value: Any) -> BaseModel:
    return shape.model_validate(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_encode_model)
encode = _ENCODER.encode
encode_lines = _ENCODER.encode_lines


def decoder(shape: type[T]) -> Callable[[str | bytes], T]:
    return msgspec.json.Decoder(shape, dec_hook=_decode_model).decode
