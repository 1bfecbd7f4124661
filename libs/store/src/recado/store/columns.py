"""Passes many rows to a statement as one JSON array for each column.

asyncpg's own arrays cost a type check in Python for every number, time and null.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from recado.store.codec import encode


def pack(rows: Iterable[Sequence[Any]]) -> list[str]:
    return [encode(column).decode() for column in zip(*rows, strict=True)]


def unpacking(parameters: Iterator[str], count: int) -> str:
    """The functions, for a `ROWS FROM`, that give packed columns back as text."""
    return ", ".join(f"json_array_elements_text({next(parameters)}::json)" for _ in range(count))
