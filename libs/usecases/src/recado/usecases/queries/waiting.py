"""An account's waiting messages in sending order, with their expected times.

It reads only as far into each line as the answer needs.
"""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from recado.domain import forecast, pacing
from recado.domain.accounts import Account
from recado.domain.messages import Message
from recado.store import keys
from recado.store import messages as stored
from recado.store.messages import ARRIVAL, LINE, packed
from recado.usecases.core import View

_FIRST_DEPTH = 512
_DEEPER = 24


class Wanted(Struct, frozen=True):
    """The places that have one of `values` in that `part`."""

    part: slice
    values: frozenset[bytes]


def in_lines(account: Account, names: Iterable[str]) -> Wanted:
    numbers = {name: number for number, name in enumerate(account.lines)}
    return Wanted(LINE, frozenset(packed(numbers[name], LINE) for name in names))


def with_arrivals(arrivals: Iterable[int]) -> Wanted:
    return Wanted(ARRIVAL, frozenset(packed(arrival, ARRIVAL) for arrival in arrivals))


class _Rank(Struct):
    """The first places of the lines of one rank. With `known_to`, more follow."""

    capped: bool
    places: list[bytes]
    known_to: bytes | None = None

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> float:
        return stored.ready_time(self.places[index])


async def in_sending_order(
    view: View, account: Account, under_way: Message | None, wanted: Wanted, offset: int, limit: int
) -> list[tuple[Message, datetime | None]]:
    depth = max(offset + limit + 2, _FIRST_DEPTH)
    while True:
        ranks = await _read_ranks(view, account, under_way, depth)
        chosen = _choose(view, account, ranks, wanted, offset, limit)
        if chosen is not None:
            break
        depth *= _DEEPER
    lines = [keys.line(account.id, name) for name in account.lines]
    found = await stored.at_places(view, lines, [place for place, _ in chosen])
    return [(message, at) for message, (_, at) in zip(found, chosen, strict=True)]


async def _read_ranks(
    view: View, account: Account, under_way: Message | None, depth: int
) -> dict[int, _Rank]:
    lines = account.lines.items()
    bounds = [(keys.line(account.id, name), line.first, line.arrival) for name, line in lines]
    ranks: dict[int, _Rank] = {}
    all_places = await stored.places_in_lines(view, bounds, depth)
    for (name, line), places in zip(lines, all_places, strict=True):
        new = _Rank(pacing.is_capped(line.kind), [])
        rank = ranks.setdefault(forecast.rank_of(account, name, line), new)
        if len(places) == depth:
            rank.known_to = min(places[-1], rank.known_to or places[-1])
        if under_way is not None and under_way.line == name:
            sending = packed(under_way.arrival, ARRIVAL)
            places = [place for place in places if place[ARRIVAL] != sending]
        rank.places += places
    for rank in ranks.values():
        rank.places.sort()
        if rank.known_to is not None:
            del rank.places[bisect_right(rank.places, rank.known_to) :]
    return ranks


def _choose(
    view: View, account: Account, ranks: dict[int, _Rank], wanted: Wanted, offset: int, limit: int
) -> list[tuple[bytes, datetime | None]] | None:
    """None when the answer lies beyond what has been read."""
    streams = [forecast.Stream(n, it.capped, it, range(1, len(it) + 1)) for n, it in ranks.items()]
    chosen: list[tuple[bytes, datetime | None]] = []
    tx, part, values = view.session, wanted.part, wanted.values
    for stretch in forecast.play(account, tx.tenant.zone, tx.now, streams):
        rank = ranks[stretch.rank]
        places = rank.places
        hits = [at for at in range(stretch.start, stretch.stop) if places[at][part] in values]
        taken = hits[offset : offset + limit - len(chosen)]
        chosen += [(places[at], stretch.time_of(at)) for at in taken]
        offset = max(0, offset - len(hits))
        if len(chosen) == limit:
            break
        if stretch.stop == len(places) and rank.known_to is not None:
            return None
    return chosen
