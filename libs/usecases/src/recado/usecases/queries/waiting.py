"""An account's waiting messages in sending order, with their expected times.

It reads only as far into each line as the answer needs.
"""

from bisect import bisect_right
from collections.abc import Callable
from datetime import datetime

from recado.domain import forecast, pacing
from recado.domain.accounts import Account
from recado.domain.messages import Message
from recado.store import keys
from recado.store import messages as stored
from recado.usecases.core import View

# Its ready time and arrival, which order it, and its line's name.
Entry = tuple[int, int, str]
Wanted = Callable[[Entry], bool]
_DEEPER = 16


async def in_sending_order(
    view: View, account: Account, under_way: Message | None, wanted: Wanted, offset: int, limit: int
) -> list[tuple[Message, datetime | None]]:
    depth = max(offset + limit + 2, 128)
    while True:
        ranks, cut_short = await _read_lines(view, account, under_way, depth)
        chosen = _choose(view, account, ranks, cut_short, wanted, offset, limit)
        if chosen is not None:
            break
        depth *= _DEEPER
    places = [
        (keys.line(account.id, name), (ready, arrival)) for (ready, arrival, name), _ in chosen
    ]
    found = await stored.at_places(view, places)
    return [(message, at) for message, (_, at) in zip(found, chosen, strict=True)]


async def _read_lines(
    view: View, account: Account, under_way: Message | None, depth: int
) -> tuple[dict[int, list[Entry]], set[int]]:
    """The entries of each rank that are known to be its first, and the ranks that have more."""
    bounds = [
        (keys.line(account.id, name), it.first, it.arrival) for name, it in account.lines.items()
    ]
    ranks: dict[int, list[Entry]] = {}
    known_to: dict[int, Entry] = {}
    sending = under_way and under_way.arrival
    all_places = await stored.places_in_lines(view, bounds, depth)
    for (name, line), places in zip(account.lines.items(), all_places, strict=True):
        rank = forecast.rank_of(account, name, line)
        entries = [(ready, arrival, name) for ready, arrival in places if arrival != sending]
        ranks.setdefault(rank, []).extend(entries)
        if len(places) == depth:
            known_to[rank] = min(entries[-1], known_to.get(rank, entries[-1]))
    for rank, entries in ranks.items():
        entries.sort()
        if rank in known_to:
            del entries[bisect_right(entries, known_to[rank]) :]
    return ranks, set(known_to)


def _choose(
    view: View,
    account: Account,
    ranks: dict[int, list[Entry]],
    cut_short: set[int],
    wanted: Wanted,
    offset: int,
    limit: int,
) -> list[tuple[Entry, datetime | None]] | None:
    """None when the answer lies beyond what has been read."""
    streams = [
        forecast.Stream(
            rank,
            pacing.is_capped(account.lines[entries[0][2]].kind),
            [stored.EPOCH_SECONDS + entry[0] / 1e6 for entry in entries],
            range(1, len(entries) + 1),
        )
        for rank, entries in ranks.items()
        if entries
    ]
    chosen: list[tuple[Entry, datetime | None]] = []
    tx = view.session
    for stretch in forecast.play(account, tx.tenant.zone, tx.now, streams):
        entries = ranks[stretch.rank]
        hits = [index for index in range(stretch.start, stretch.stop) if wanted(entries[index])]
        taken = hits[offset : offset + limit - len(chosen)]
        chosen += [(entries[index], stretch.time_of(index)) for index in taken]
        offset = max(0, offset - len(hits))
        if len(chosen) == limit:
            break
        if stretch.stop == len(entries) and stretch.rank in cut_short:
            return None
    return chosen
