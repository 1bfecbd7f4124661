"""When campaigns' rows leave. The queue is played forward once, however many are asked about."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import accumulate

from recado.domain.accounts.account import Account
from recado.domain.queues import forecast, pacing
from recado.domain.queues.forecast import Stream, Stretch
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey


class Plan:
    """The account must have its campaigns' sub-queues by themselves, and not as summaries.

    It answers for the campaigns in `asked`, once `steps` has been run to its end.
    """

    def __init__(self, account: Account, zone: str, now: datetime, asked: Collection[str]) -> None:
        self._horizon = now + timedelta(seconds=forecast.HORIZON_SECONDS)
        # Only a sub-queue's ends are known, so all but its last message are taken as ready at once.
        runs = defaultdict[int, list[tuple[datetime, int, int, SubQueueKey]]](list)
        for it in account.sub_queues:
            of_rank = runs[forecast.rank_of(it)]
            is_spread = it.last > it.first and it.waiting > 1
            of_rank.append((*it.bound, it.waiting - is_spread, it.key))
            if is_spread:
                of_rank.append((it.last, it.arrival, 1, it.key))
        streams = []
        # The rank of each sub-queue that is asked about, and the index there of its last message.
        self._ends: dict[SubQueueKey, tuple[int, int]] = {}
        for rank, of_rank in runs.items():
            of_rank.sort(key=lambda run: run[:3])
            ends = list(accumulate(run[2] for run in of_rank))
            capped = pacing.is_capped(of_rank[0][3].kind)
            streams.append(Stream(rank, capped, [run[0].timestamp() for run in of_rank], ends))
            for (*_, key), end in zip(of_rank, ends, strict=True):
                if key.campaign_id in asked:
                    self._ends[key] = rank, end - 1
        self._stretches = forecast.play(account, zone, now, streams)
        self._played = defaultdict[int, list[Stretch]](list)

    def steps(self) -> Iterator[None]:
        """Under a cap there is a step for each day, so the caller may want to pause in between."""
        needed = dict(sorted(self._ends.values()))
        while needed:
            stretch = next(self._stretches)
            self._played[stretch.rank].append(stretch)
            if stretch.stop > needed.get(stretch.rank, stretch.stop):
                del needed[stretch.rank]
            yield

    def finish_of(self, key: SubQueueKey) -> datetime | None:
        """None is over five years away, or a sub-queue that has begun since the plan was made."""
        return self._time(*self._ends[key]) if key in self._ends else None

    def time_of_row(self, rows: SubQueue, number: int) -> datetime | None:
        """For a sub-queue whose rows are all ready at once. `number` counts them from 1."""
        rank, last = self._ends[rows.key]
        return self._time(rank, last - rows.waiting + number)

    def rows_before(self, rows: SubQueue, end: datetime) -> int:
        """How many of those rows have their turn before `end`, or are too far off to tell."""

        def is_late(number: int) -> bool:
            return (self.time_of_row(rows, number) or self._horizon) >= end

        return bisect_left(range(1, rows.waiting + 1), True, key=is_late)

    def _time(self, rank: int, index: int) -> datetime | None:
        played = self._played[rank]
        return played[bisect_right(played, index, key=lambda it: it.stop)].time_of(index)
