"""Lists that are answered a portion at a time, so that their size in bytes does not matter.

Which rows a page has, and its first portion, come from one snapshot. Each further portion has a
snapshot of its own, so a slow reader holds no connection.
"""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct
from pydantic import BaseModel

from recado.contracts.answers import CursorMeta, PageMeta
from recado.domain.messages.message import Message
from recado.store import messages as stored
from recado.store.codec import to_json
from recado.store.messages import Where
from recado.store.portions import PORTION_ROWS, first_rows
from recado.store.tables import MESSAGES, Table
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.tx import Tx


class Paging(Struct, frozen=True):
    page: int
    limit: int

    @property
    def span(self) -> tuple[int, int]:
        """The offset and the limit."""
        return (self.page - 1) * self.limit, self.limit

    def meta(self, total: int) -> PageMeta:
        return PageMeta(total=total, page=self.page, limit=self.limit)


T = TypeVar("T")
R = TypeVar("R")


class Portion(Struct, Generic[R]):
    records: list[R]
    next: "Callable[[View], Awaitable[Portion[R]]] | None" = None


class Paged(Struct, Generic[R]):
    first: Portion[R]
    meta: PageMeta | CursorMeta


Following = Callable[[View], Awaitable[Portion[R]]]


async def read_all(
    portion: Portion[R], query: Callable[[Following[R]], Awaitable[Portion[R]]]
) -> AsyncIterator[list[R]]:
    """`query` reads each further portion in a snapshot of its own."""
    while True:
        # The first portion may be referred to for as long as the answer is being sent.
        records, portion.records = portion.records, []
        yield records
        if portion.next is None:
            return
        portion = await query(portion.next)


async def json_array(portions: AsyncIterable[Sequence[BaseModel]]) -> AsyncIterator[bytes]:
    before = b"["
    async for records in portions:
        if records:
            yield before + b",".join(map(to_json, records))
            before = b","
    yield b"[]" if before == b"[" else b"]"


async def portion_of(
    view: View,
    table: Table[T],
    row_ids: Sequence[str],
    render: Callable[[Tx, list[T]], list[R]],
    start: int = 0,
    then: Following[R] | None = None,
) -> Portion[R]:
    """`then` reads what follows these rows."""
    if not row_ids:
        return Portion([])
    rows = await first_rows(view, table, row_ids[start : start + PORTION_ROWS])
    records = await view.read(lambda tx: render(tx, [row for row in rows if row is not None]))
    if (start := start + len(rows)) == len(row_ids):
        return Portion(records, then)
    return Portion(records, lambda later: portion_of(later, table, row_ids, render, start, then))


async def all_messages(
    view: View,
    where: Where,
    render: Callable[[Tx, list[Message]], list[R]],
    *,
    by_arrival: bool = False,
    after: Sequence[object] = (),
) -> Portion[R]:
    row_ids, following = await stored.next_ids(view, where, after, by_arrival=by_arrival)
    then = None
    if following is not None:
        then = partial(
            all_messages, where=where, render=render, by_arrival=by_arrival, after=following
        )
    return await portion_of(view, MESSAGES, row_ids, render, then=then)
