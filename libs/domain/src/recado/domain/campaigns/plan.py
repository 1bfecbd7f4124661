"""When campaigns' rows leave. The queue is played forward once, however many are asked about."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import accumulate

from recado.domain.accounts.account import Account
from recado.domain.queues import forecast, pacing
from recado.domain.queues.forecast import Stream, Stretch


class Plan:
    """The account must have its campaigns' lines by themselves, and not as summaries.

    It answers for the lines in `names`, once `steps` has been run to its end.
    """

    def __init__(self, account: Account, zone: str, now: datetime, names: Collection[str]) -> None:
        self._lines = account.lines
        self._horizon = now + timedelta(seconds=forecast.HORIZON_SECONDS)
        # Only a line's ends are known, so all but its last message are taken as ready at once.
        runs = defaultdict[int, list[tuple[datetime, int, int, str]]](list)
        for name, line in account.lines.items():
            of_rank = runs[forecast.rank_of(name, line)]
            is_spread = line.last > line.first and line.waiting > 1
            of_rank.append((*line.bound, line.waiting - is_spread, name))
            if is_spread:
                of_rank.append((line.last, line.arrival, 1, name))

        streams = []
        # The rank of each line that is asked about, and the index there of its last message.
        self._ends: dict[str, tuple[int, int]] = {}
        for rank, of_rank in runs.items():
            of_rank.sort()
            ends = list(accumulate(run[2] for run in of_rank))
            capped = pacing.is_capped(account.lines[of_rank[0][3]].kind)
            streams.append(Stream(rank, capped, [run[0].timestamp() for run in of_rank], ends))
            for run, end in zip(of_rank, ends, strict=True):
                if run[3] in names:
                    self._ends[run[3]] = rank, end - 1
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

    def finish_of(self, name: str) -> datetime | None:
        """None is over five years away, or a line that has begun since the plan was made."""
        return self._time(*self._ends[name]) if name in self._ends else None

    def time_of_row(self, name: str, place: int) -> datetime | None:
        """For a line whose rows are all ready at once. `place` counts them from 1."""
        rank, last = self._ends[name]
        return self._time(rank, last - self._lines[name].waiting + place)

    def rows_before(self, name: str, end: datetime) -> int:
        """How many of such a line's rows have their turn before `end`, or are too far to tell."""

        def is_late(place: int) -> bool:
            return (self.time_of_row(name, place) or self._horizon) >= end

        return bisect_left(range(1, self._lines[name].waiting + 1), True, key=is_late)

    def _time(self, rank: int, index: int) -> datetime | None:
        played = self._played[rank]
        return played[bisect_right(played, index, key=lambda it: it.stop)].time_of(index)
