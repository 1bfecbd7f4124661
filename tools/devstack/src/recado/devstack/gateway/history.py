"""The search behind `findMessages`."""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from recado.devstack.gateway.world import Json


class _Window(Struct):
    gte: datetime | None = None
    lte: datetime | None = None


class _Where(Struct, rename="camel", forbid_unknown_fields=True):
    """The real gateway has more filters. They are refused here, so that none is ignored."""

    key: dict[str, Any] = field(default_factory=dict)
    message_timestamp: _Window = field(default_factory=_Window)


class Search(Struct):
    where: _Where = field(default_factory=_Where)
    page: Annotated[int, Meta(ge=1)] = 1
    # The gateway uses this as the page size, despite its name.
    offset: Annotated[int, Meta(ge=1)] = 50


def find_messages(rows: Iterable[Json], search: Search) -> Json:
    window = search.where.message_timestamp
    if window.gte and window.lte:  # The gateway ignores a window that has only one bound.
        first, last = int(window.gte.timestamp()), int(window.lte.timestamp())
        rows = (row for row in rows if first <= row["messageTimestamp"] <= last)
    found = [row for row in rows if _matches(row["key"], search.where.key)]
    found.sort(key=lambda row: row["messageTimestamp"])
    found.reverse()
    if search.page > 1:
        # Postgres leaves rows of one second in any order, so later pages repeat and skip some.
        found.sort(key=lambda row: (row["messageTimestamp"], row["id"]), reverse=True)
    start = (search.page - 1) * search.offset
    return {
        "total": len(found),
        "pages": math.ceil(len(found) / search.offset),
        "currentPage": search.page,
        "records": found[start : start + search.offset],
    }


def _matches(key: Json, wanted: Json) -> bool:
    pairs = [(wanted.get(name), key.get(name)) for name in ("id", "fromMe", "participant")]
    jids = [wanted[n] == key.get(n) for n in ("remoteJid", "remoteJidAlt") if wanted.get(n)]
    # The gateway drops any falsy filter, so it ignores `fromMe: false`.
    return all(want == have for want, have in pairs if want) and (not jids or any(jids))
