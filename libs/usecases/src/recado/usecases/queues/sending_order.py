"""An account's waiting messages in sending order, with their expected times.

It reads only as far into the sub-queues as the answer needs.
"""

from bisect import bisect_left
from collections import Counter
from datetime import datetime, timedelta

from recado.domain.accounts.account import Account
from recado.domain.messages.message import Message
from recado.domain.queues import forecast, pacing
from recado.domain.queues.sub_queues import sub_queue_of
from recado.domain.stored import replace
from recado.store import sort_keys
from recado.store.lookups import SortKey
from recado.store.messages import Where
from recado.store.sort_keys import SortKeys, SubQueueToRead
from recado.store.tables import MESSAGES
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.slices import in_slices
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries

_FIRST_DEPTH = 512
_DEEPER = 24

Chosen = list[tuple[tuple[str, SortKey], datetime | None]]


async def in_sending_order(
    view: View, account: Account, wanted: Where, offset: int, limit: int
) -> dict[str, datetime | None]:
    """The times by the messages' ids. The account must have its summaries opened."""
    depth = max(offset + limit + 2, _FIRST_DEPTH)
    while True:
        ranks, unfinished = await _read_ranks(view, account, wanted, depth)
        chosen = await _choose(view, account, ranks, unfinished, offset, limit)
        if chosen is not None:
            break
        depth *= _DEEPER
    ids = await sort_keys.ids_at(view, account.id, [address for address, _ in chosen])
    return {id: at for id, (_, at) in zip(ids, chosen, strict=True)}


async def _read_ranks(
    view: View, account: Account, wanted: Where, depth: int
) -> tuple[dict[int, SortKeys], set[int]]:
    """The first messages of each rank, and the ranks in which more follow."""
    to_read, covered = [], Counter[int]()
    # Where the earliest sub-queue of a rank that is not read begins.
    unread_from: dict[int, SortKey] = {}
    for it in sorted(account.sub_queues, key=lambda it: it.bound):
        rank = forecast.rank_of(it)
        if covered[rank] < depth:
            covered[rank] += it.waiting
            to_read.append(SubQueueToRead(it.key.id, rank, it.bound))
        else:
            unread_from.setdefault(rank, it.bound)
    ranks = await sort_keys.read(view, account.id, to_read, depth, wanted)
    unfinished = {rank for rank, it in ranks.items() if len(it) >= depth or rank in unread_from}
    for rank in unfinished:
        ranks[rank].keep(depth, unread_from.get(rank))
    return ranks, unfinished


async def _choose(
    view: View,
    account: Account,
    ranks: dict[int, SortKeys],
    unfinished: set[int],
    offset: int,
    limit: int,
) -> Chosen | None:
    """None when the answer lies beyond what has been read."""
    if not all(ranks[rank] for rank in unfinished):
        return None
    capped = {forecast.rank_of(it): pacing.is_capped(it.key.kind) for it in account.sub_queues}
    streams = [forecast.Stream(n, capped[n], it, range(1, len(it) + 1)) for n, it in ranks.items()]
    chosen: Chosen = []
    tx = view.session
    async for stretch in in_slices(forecast.play(account, tx.calendar, tx.now, streams)):
        rank = ranks[stretch.rank]
        at, offset = _skip(rank.wanted, stretch.start, stretch.stop, offset)
        while len(chosen) < limit and (at := rank.wanted.find(1, at, stretch.stop)) >= 0:
            chosen.append((rank.address(at), stretch.time_of(at)))
            at += 1
        if len(chosen) == limit:
            break
        if stretch.stop == len(rank) and stretch.rank in unfinished:
            return None
    return chosen


def _skip(wanted: bytes, start: int, stop: int, offset: int) -> tuple[int, int]:
    """Where the first `offset` wanted messages end, and how many of them lie beyond `stop`."""
    if (here := wanted.count(1, start, stop)) <= offset:
        return stop, offset - here
    return bisect_left(range(stop), offset, start, key=lambda at: wanted.count(1, start, at)), 0


# An estimate tells this many campaigns of a kind apart, and takes the later ones together.
_CAMPAIGNS_IN_ESTIMATE = 20


def first_estimate(tx: Tx, job: Message) -> datetime | None:
    """For a job that has just joined the queue, without reading the backlog."""
    load_sequences(tx, [job])
    return estimate(tx, job, {})


def load_sequences(tx: Tx, jobs: list[Message]) -> None:
    """An estimate would otherwise ask Postgres for the earlier messages one by one."""
    if not (following := [it for it in jobs if it.awaits_previous]):
        return
    with tx.together():
        for job in {it.sequence_id: it for it in following}.values():
            tx.waiting_in_sequence(job)
        for previous in {it.after.id for it in following if it.after}:
            tx.get(MESSAGES, previous)


def estimate(tx: Tx, message: Message, known: dict[str, datetime | None]) -> datetime | None:
    """It uses the times in `known`, by id, and adds those that it works out along a sequence."""
    if message.status != "pending":
        return None
    if message.id not in known:
        ready = _expected_ready(tx, message, known)
        known[message.id] = ready and _as_newcomer(tx, message, ready)
    return known[message.id]


def _expected_ready(tx: Tx, message: Message, known: dict[str, datetime | None]) -> datetime | None:
    if not (message.after and message.awaits_previous):
        return message.ready_at
    previous = tx.message(message.after.id)
    sent_at = estimate(tx, previous, known) if previous.status == "pending" else tx.now
    return sent_at and sent_at + timedelta(seconds=message.after.seconds)


def _as_newcomer(tx: Tx, job: Message, ready: datetime) -> datetime | None:
    if job.account_id is None:
        return max(ready, tx.now)
    account = tx.account_of(job)
    own = replace(sub_queue_of(job, paused=summaries.is_paused(tx, job)), first=ready, last=ready)
    may_be_ahead = [
        it
        for it in account.sub_queues
        if own.paused or (pacing.LANE[it.key.kind] <= pacing.LANE[job.kind] and not it.paused)
    ]
    account = summaries.opened(tx, account, _CAMPAIGNS_IN_ESTIMATE, may_be_ahead)
    return forecast.time_of_newcomer(account, tx.calendar, tx.now, own)
