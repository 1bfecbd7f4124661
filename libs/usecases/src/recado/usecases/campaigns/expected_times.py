"""When a new campaign's rows are expected to leave, and which of them would expire first."""

import asyncio
from array import array
from bisect import bisect_left
from collections import Counter
from datetime import UTC, datetime

from recado.domain.accounts.account import Account
from recado.domain.campaigns.plan import Plan
from recado.domain.messages.timing import Times
from recado.domain.queues.sub_queues import SubQueue
from recado.domain.queues.windows import Calendar
from recado.domain.stored import replace
from recado.usecases.campaigns.report import ReportBuilder
from recado.usecases.plumbing.slices import in_slices, run_in_slices

_BEHIND_EVERYONE = 1 << 62


class OwnTimes:
    """Where the rows have times of their own: those of the accepted ones, in the list's order."""

    def __init__(self) -> None:
        self.due = array("d")
        self.expiry = array("d")
        self.rows_due_at = Counter[datetime]()
        self.first: datetime | None = None
        self.last: datetime | None = None

    def add(self, times: Times) -> None:
        self.due.append(times.due.timestamp())
        self.rows_due_at[times.due] += 1
        self.first = min(self.first or times.due, times.due)
        self.last = max(self.last or times.due, times.due)
        if times.expires_at is not None:
            self.expiry.append(times.expires_at.timestamp())


async def add_to(
    report: ReportBuilder,
    queue: tuple[Account, Calendar, datetime],
    rows: SubQueue,
    own: OwnTimes,
    expires_at: datetime | None,
) -> None:
    """`queue` has the account with its campaigns opened, which `rows` have yet to join."""
    (account, calendar, now), key = queue, rows.key
    sub_queues = (*account.sub_queues, replace(rows, arrival=_BEHIND_EVERYONE))

    def make_plan() -> tuple[Plan, list[int]]:
        known = {key: sorted(own.rows_due_at.items())}
        plan = Plan(
            replace(account, sub_queues=sub_queues), calendar, now, [key.campaign_id or ""], known
        )
        return plan, sorted(range(len(own.expiry)), key=own.due.__getitem__)

    # There may be a run for each of 200,000 rows.
    plan, in_turn = await asyncio.to_thread(make_plan)
    await run_in_slices(plan.steps())
    report.start, report.finish = plan.time_of_row(key, 1), plan.finish_of(key)
    if in_turn:
        late = [
            report.accepted_rows[index]
            async for number, index in in_slices(enumerate(in_turn, 1))
            if plan.is_late(key, number, datetime.fromtimestamp(own.expiry[index], UTC))
        ]
        report.warn("willExpire", len(late), sorted(late))
    elif expires_at is not None:
        numbers = range(1, rows.waiting + 1)
        in_time = bisect_left(numbers, True, key=lambda it: plan.is_late(key, it, expires_at))
        report.warn("willExpire", rows.waiting - in_time, report.accepted_rows[in_time:])
