"""When campaigns' rows leave. The queue is played forward once, however many are asked about."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import accumulate

from recado.domain.accounts.account import Account
from recado.domain.queues import forecast, pacing
from recado.domain.queues.forecast import Stream, Stretch
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey
from recado.domain.queues.windows import Calendar

# So many messages become ready at one time.
Run = tuple[datetime, int]
_RUNS_OF_A_SPREAD = 32


class Plan:
    """The account must have its campaigns' sub-queues by themselves, and not as summaries.

    It answers for the campaigns in `asked`, once `steps` has been run to its end. `known` has the
    runs of the sub-queues whose messages' times are known, in order.
    """

    def __init__(
        self,
        account: Account,
        calendar: Calendar,
        now: datetime,
        asked: Collection[str],
        known: Mapping[SubQueueKey, Sequence[Run]] | None = None,
    ) -> None:
        self._horizon = now + timedelta(seconds=forecast.HORIZON_SECONDS)
        runs = defaultdict[int, list[tuple[datetime, int, int, SubQueueKey]]](list)
        for it in account.sub_queues:
            its = (known or {}).get(it.key) or _guessed_runs(it, now)
            runs[forecast.rank_of(it)] += [(at, it.arrival, size, it.key) for at, size in its]
        streams = []
        # For each sub-queue that is asked about: its rank, and for each of its runs, how many of
        # its own messages and of that rank's come up to the run's end.
        self._ends: dict[SubQueueKey, tuple[int, list[int], list[int]]] = {}
        for rank, of_rank in runs.items():
            of_rank.sort(key=lambda run: run[:2])
            ends = list(accumulate(run[2] for run in of_rank))
            capped = pacing.is_capped(of_rank[0][3].kind)
            streams.append(Stream(rank, capped, [run[0].timestamp() for run in of_rank], ends))
            for (*_, size, key), end in zip(of_rank, ends, strict=True):
                if key.campaign_id in asked:
                    _, own, in_rank = self._ends.setdefault(key, (rank, [], []))
                    own.append(size + (own[-1] if own else 0))
                    in_rank.append(end)
        self._stretches = forecast.play(account, calendar, now, streams)
        self._played = defaultdict[int, list[Stretch]](list)

    def steps(self) -> Iterator[None]:
        """Under a cap there is a step for each day, so the caller may want to pause in between."""
        needed = dict(sorted((rank, in_rank[-1]) for rank, _, in_rank in self._ends.values()))
        while needed:
            stretch = next(self._stretches)
            self._played[stretch.rank].append(stretch)
            if stretch.stop >= needed.get(stretch.rank, stretch.stop + 1):
                del needed[stretch.rank]
            yield

    def finish_of(self, key: SubQueueKey) -> datetime | None:
        """None is over five years away, or a sub-queue that has begun since the plan was made."""
        return self.time_of_row(key, self._ends[key][1][-1]) if key in self._ends else None

    def time_of_row(self, key: SubQueueKey, number: int) -> datetime | None:
        """`number` counts a sub-queue's rows from 1, in the order in which they leave."""
        rank, own, in_rank = self._ends[key]
        run, played = bisect_left(own, number), self._played[rank]
        index = in_rank[run] - 1 - (own[run] - number)
        return played[bisect_right(played, index, key=lambda it: it.stop)].time_of(index)

    def is_late(self, key: SubQueueKey, number: int, end: datetime) -> bool:
        """Whether that row has its turn only at `end` or after it, as far as can be told."""
        return (self.time_of_row(key, number) or self._horizon) >= end


def _guessed_runs(it: SubQueue, now: datetime) -> list[Run]:
    """Only a sub-queue's ends are known, so the messages between are taken as evenly spread."""
    if it.last <= it.first or it.waiting == 1:
        return [(it.first, it.waiting)]
    others = it.waiting - 1
    count = min(others, _RUNS_OF_A_SPREAD) if it.last > now else 1
    step = (it.last - it.first) / count
    sizes = (others * (n + 1) // count - others * n // count for n in range(count))
    return [*((it.first + n * step, size) for n, size in enumerate(sizes)), (it.last, 1)]
