"""A message's `reference` and `metadata`, which are the host's own and mean nothing to recado."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr, WithJsonSchema
from pydantic_core import PydanticCustomError

from .fields import digits_of_integer, without_nul
from .limits import METADATA_BYTES, METADATA_DEPTH, REFERENCE_CHARACTERS


def compact(metadata: dict[str, Any]) -> str:
    return json.dumps(metadata, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def _storable(metadata: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = [metadata]
    for _ in range(METADATA_DEPTH):
        values = (one for it in level for one in (it.values() if isinstance(it, dict) else it))
        if not (level := [it for it in values if isinstance(it, dict | list)]):
            break
    else:
        raise PydanticCustomError("tooDeep", "is nested over {le} deep", {"le": METADATA_DEPTH})
    try:
        size = len(compact(metadata).encode())
    except (TypeError, ValueError):
        complaint = "must have only JSON values, and no NaN, infinity or half a surrogate pair"
        raise PydanticCustomError("invalidValue", complaint) from None
    if size > METADATA_BYTES:
        raise PydanticCustomError("tooLong", "is over {le} bytes as JSON", {"le": METADATA_BYTES})
    return metadata


_TEXT = {"type": "string", "minLength": 1, "maxLength": REFERENCE_CHARACTERS}
ReferenceText = Annotated[
    StrictStr, Field(min_length=1, max_length=REFERENCE_CHARACTERS), AfterValidator(without_nul)
]
Reference = Annotated[
    ReferenceText,
    BeforeValidator(digits_of_integer),
    WithJsonSchema({"anyOf": [_TEXT, {"type": "integer"}]}, mode="validation"),
    Field(description="Your own name for the message. It need not be unique."),
]
Metadata = Annotated[
    dict[str, Any],
    AfterValidator(_storable),
    Field(description="Your own JSON object, of up to 2 KiB."),
]
