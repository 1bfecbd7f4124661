"""The envelopes of successful REST answers."""

from datetime import datetime
from typing import Any, Generic, TypeVar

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


class HistoryEntry(Snake):
    """One event of a message, as it was published."""

    id: str
    type: str
    time: datetime
    data: dict[str, Any]
