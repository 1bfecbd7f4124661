"""Expected sending times: the pacing rules played forward at the mean gap.

It steps by runs of messages, so its cost follows the number of interruptions, not of messages.
That makes it a second algorithm beside `pacing.next_turn`, and a test holds the two to one order.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from math import ceil, inf
from typing import Protocol

from msgspec import Struct

from recado.domain.accounts.account import Account, usage_after
from recado.domain.queues import pacing, unanswered
from recado.domain.queues.sub_queues import SubQueue, find
from recado.domain.queues.windows import Calendar, local_day

HORIZON_SECONDS = 5 * 366 * 86_400
# Paused campaigns, and messages that await an earlier one, are forecast behind everything else.
_HELD_RANKS = 100
# A newcomer's time is worked out under its tenant's lock, so days beyond these are extrapolated.
_NEWCOMER_STEPS = 40


class Times(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> float: ...


class Stream(Struct):
    """The waiting messages of one rank, in order, as runs that become ready together.

    `ready` holds each run's Unix time, and `ends` the number of messages up to its end.
    """

    rank: int
    capped: bool
    ready: Times
    ends: Sequence[int]


class Stretch(Struct, gc=False):
    """Messages `start` to `stop` of a stream leave one `gap` apart from `at`."""

    rank: int
    start: int
    stop: int
    at: float | None
    gap: float

    def time_of(self, index: int) -> datetime | None:
        if self.at is None:
            return None
        return datetime.fromtimestamp(self.at + (index - self.start) * self.gap, UTC)


def rank_of(sub_queue: SubQueue) -> int:
    return pacing.rank(sub_queue.key) + (_HELD_RANKS if sub_queue.is_held else 0)


def play(
    account: Account, calendar: Calendar, now: datetime, streams: Iterable[Stream]
) -> Iterator[Stretch]:
    """The sending order. A hold or a pause with no end is forecast as if it were lifted now."""
    gap = pacing.mean_gap(account, now)
    clock = max(now, pacing.gap_ends_at(account) or now, account.paused_until or now).timestamp()
    if not account.can_claim:
        clock = max(clock, (unanswered.waits_until(account, now) or now).timestamp()) + gap
    horizon = clock + HORIZON_SECONDS
    usage, limited = account.usage, pacing.has_limits(account, calendar)
    waiting = sorted((stream for stream in streams if stream.ends), key=lambda s: s.rank)
    done = {stream.rank: 0 for stream in waiting}
    resumes_at = dict[int, float]()
    for it in account.sub_queues:
        rank, until = rank_of(it), (it.paused_until or now).timestamp()
        resumes_at[rank] = min(until, resumes_at.get(rank, until))
    while waiting and clock < horizon:
        # This finds the highest rank that can send now, and when a higher one will interrupt it.
        interruption = inf
        for stream in waiting:
            start = done[stream.rank]
            ready = stream.ready[bisect_right(stream.ends, start)]
            at = max(clock, ready, resumes_at.get(stream.rank, clock))
            opening = None
            if limited and stream.capped:
                opening = pacing.opening(account, calendar, datetime.fromtimestamp(at, UTC), usage)
                if opening.blocked_by:
                    at = opening.at.timestamp()
            if at <= clock:
                break
            interruption = min(interruption, at)
        else:
            clock = interruption
            continue
        # The stretch ends where the ready messages, the cap, the window or the horizon do.
        count = stream.ends[bisect_right(stream.ready, clock) - 1] - start
        if opening is not None:
            count = min(count, opening.room or count)
            if opening.until is not None:
                interruption = min(interruption, opening.until.timestamp())
        if gap and interruption != inf:
            count = min(count, max(1, ceil((interruption - clock) / gap)))
        if opening is not None:
            usage = usage_after(usage, local_day(calendar.zone, opening.at), count)
        if gap:
            count = min(count, ceil((horizon - clock) / gap))
        yield Stretch(stream.rank, start, start + count, clock, gap)
        clock += count * gap
        done[stream.rank] += count
        if done[stream.rank] == stream.ends[-1]:
            waiting.remove(stream)
    for stream in waiting:
        yield Stretch(stream.rank, done[stream.rank], stream.ends[-1], None, gap)


def time_of_newcomer(
    account: Account, calendar: Calendar, now: datetime, own: SubQueue
) -> datetime | None:
    """When a message that has just joined the queue leaves. `own` is its sub-queue by itself."""
    own_rank, ready = rank_of(own), own.first
    joined = find(account.sub_queues, own.key) or find(account.sub_queues, own.key_in_account)
    runs: dict[int, list[tuple[float, int]]] = {own_rank: []}
    capped = {}
    for it in account.sub_queues:
        rank = rank_of(it)
        capped[rank] = pacing.is_capped(it.key.kind)
        if rank == own_rank and it.first > ready:
            continue
        waiting = it.waiting - (it is joined)
        if it.last > ready >= it.first:
            # Only a sub-queue's ends are known, so its times are taken as evenly spread.
            waiting = int(waiting * ((ready - it.first) / (it.last - it.first)))
        if waiting:
            runs.setdefault(rank, []).append((it.first.timestamp(), waiting))
    runs[own_rank].append((ready.timestamp(), 1))

    streams = []
    for rank, parts in runs.items():
        times, sizes = zip(*sorted(parts), strict=True)
        streams.append(Stream(rank, capped[rank], times, list(accumulate(sizes))))
    last = sum(size for _, size in runs[own_rank]) - 1
    played: list[Stretch] = []
    for stretch in play(account, calendar, now, streams):
        if stretch.rank == own_rank:
            if stretch.stop > last:
                return stretch.time_of(last)
            played.append(stretch)
            if len(played) == _NEWCOMER_STEPS:
                return _extrapolated(played[len(played) // 2], stretch, last)
    return None


def _extrapolated(earlier: Stretch, later: Stretch, index: int) -> datetime | None:
    if earlier.at is None or later.at is None:
        return None
    ahead = (index - later.start) * (later.at - earlier.at) / (later.start - earlier.start)
    return datetime.fromtimestamp(later.at + ahead, UTC) if ahead < HORIZON_SECONDS else None
