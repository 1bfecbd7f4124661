"""Lists that are answered a portion at a time, so that their size in bytes does not matter.

Which rows a page has, and its first portion, come from one snapshot. Each further portion has a
snapshot of its own, so a slow reader holds no connection.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct

from recado.contracts.answers import PageMeta
from recado.domain.messages import Message
from recado.store import messages as stored
from recado.store.messages import Where
from recado.store.portions import PORTION_ROWS, first_rows
from recado.store.tables import MESSAGES, Table
from recado.usecases.core import View
from recado.usecases.tx import Tx

T = TypeVar("T")
R = TypeVar("R")


class Portion(Struct, Generic[R]):
    records: list[R]
    next: "Callable[[View], Awaitable[Portion[R]]] | None" = None


class Paged(Struct, Generic[R]):
    first: Portion[R]
    meta: PageMeta


async def portion_of(
    view: View,
    table: Table[T],
    row_keys: Sequence[str],
    render: Callable[[Tx, list[T]], list[R]],
    start: int = 0,
    then: Callable[[View], Awaitable[Portion[R]]] | None = None,
) -> Portion[R]:
    """`then` reads what follows these rows."""
    if not row_keys:
        return Portion([])
    rows = await first_rows(view, table, row_keys[start : start + PORTION_ROWS])
    records = await view.read(lambda tx: render(tx, [row for row in rows if row is not None]))
    if (start := start + len(rows)) == len(row_keys):
        return Portion(records, then)
    return Portion(records, lambda later: portion_of(later, table, row_keys, render, start, then))


async def all_messages(
    view: View,
    where: Where,
    render: Callable[[Tx, list[Message]], list[R]],
    *,
    by_arrival: bool = False,
    after: Sequence[object] = (),
) -> Portion[R]:
    row_keys, following = await stored.slab(view, where, after, by_arrival=by_arrival)
    then = None
    if following is not None:
        then = partial(
            all_messages, where=where, render=render, by_arrival=by_arrival, after=following
        )
    return await portion_of(view, MESSAGES, row_keys, render, then=then)
