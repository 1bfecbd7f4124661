"""The envelopes of successful REST answers."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import Field

from .errors import Error
from .fields import Snake

T = TypeVar("T")


class Data(Snake, Generic[T]):
    data: T


class Results(Snake, Generic[T]):
    results: list[T]


class PageMeta(Snake):
    total: int
    page: int
    limit: int


class Page(Results[T], Generic[T]):
    meta: PageMeta


class CursorMeta(Snake):
    next: str | None = Field(description="The `cursor` of the next page. Null on the last.")


class CursorPage(Results[T], Generic[T]):
    meta: CursorMeta


class HistoryEntry(Snake):
    """One event of a message, as it was published."""

    id: str
    type: str
    time: datetime
    data: dict[str, Any]


class KeptAnswer(Snake):
    """What a request with an Idempotency-Key got. Both are null while it has no answer."""

    data: dict[str, Any] | None = Field(description="The `data` of its success.")
    error: Error | None = Field(description="Its refusal.")
