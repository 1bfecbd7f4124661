"""Reads a gateway's loosely shaped JSON. A value of the wrong shape counts as absent."""

import json
import re
from datetime import UTC, datetime
from typing import Any

MAX_ID_LENGTH = 128

# msgspec would refuse the halved emoji that JavaScript writes as a lone surrogate.
# Integers are read as floats, because int() refuses a very long number.
_decode = json.JSONDecoder(parse_int=float).decode
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_LAST_SECOND = 2**33


def parse(body: bytes) -> Any:
    """Raises ValueError unless `body` is JSON."""
    try:
        return _decode(body.decode(errors="replace"))
    except RecursionError:
        raise ValueError("The JSON is nested too deeply.") from None


def parse_or_none(body: bytes) -> Any:
    try:
        return parse(body)
    except ValueError:
        return None


def dig(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def identifier(value: Any, max_length: int = MAX_ID_LENGTH) -> str | None:
    """An id is never trimmed or cleaned, since that could turn it into another id."""
    if isinstance(value, str) and 0 < len(value) <= max_length and not _UNSTORABLE.search(value):
        return value
    return None


def whole_number(value: Any) -> int | None:
    if isinstance(value, dict):  # A protobuf Long that was serialised as it stood.
        value = value.get("low")
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        return None


def moment(seconds: Any) -> datetime | None:
    whole = whole_number(seconds)
    return datetime.fromtimestamp(whole, UTC) if whole and 0 < whole < _LAST_SECOND else None


def clean(text: Any) -> str:
    return _UNSTORABLE.sub("", text) if isinstance(text, str) else ""
