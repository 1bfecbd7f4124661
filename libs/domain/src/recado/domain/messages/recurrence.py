"""A series that repeats its first time by a zone's wall clock."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct

from recado.contracts.calendar import WEEKDAYS, Period, Weekday
from recado.domain.times import LAST_YEAR, zone_of

_LAST_DAY = date(LAST_YEAR, 12, 31).toordinal()


class Rule(Struct, frozen=True):
    """`until` is inclusive, and `count` includes the first time. Weeks start on Monday."""

    every: Period
    interval: int = 1
    weekdays: tuple[Weekday, ...] = ()
    until: datetime | None = None
    count: int | None = None


def next_occurrence(
    rule: Rule, *, first: datetime, zone: str, after: datetime, made: int
) -> datetime | None:
    """The first occurrence later than `after`, or None when the series is over.

    A time that the clock repeats goes the first time round. One that it skips goes as much later
    as the clock jumped: 02:30 becomes 03:30.
    """
    if (rule.count is not None and made >= rule.count) or after.year > LAST_YEAR:
        return None
    for occurrence in _occurrences(rule, first, zone, near=max(first, after)):
        if occurrence > after:
            return occurrence if rule.until is None or occurrence <= rule.until else None
    return None


def _occurrences(rule: Rule, first: datetime, zone: str, *, near: datetime) -> Iterator[datetime]:
    """`first`, then the series from a little before `near`."""
    yield first.astimezone(UTC)
    clock = zone_of(zone)
    start = first.astimezone(clock)
    wall_time = start.time().replace(fold=0)
    # A skipped time late in the evening spills into the next day.
    since = max(start.date(), near.astimezone(clock).date() - timedelta(days=1))
    days = _by_months if rule.every in ("month", "year") else _by_days
    for day in days(rule, start.date(), since):
        if day > start.date():
            yield datetime.combine(day, wall_time, clock).astimezone(UTC)


def _by_days(rule: Rule, start: date, since: date) -> Iterator[date]:
    step = rule.interval * (7 if rule.every == "week" else 1)
    origin, offsets = start.toordinal(), [0]
    if rule.weekdays:
        origin -= start.weekday()
        offsets = sorted(map(WEEKDAYS.index, rule.weekdays))
    for period in _steps(origin, step, since.toordinal(), _LAST_DAY):
        for offset in offsets:
            if period + offset <= _LAST_DAY:
                yield date.fromordinal(period + offset)


def _by_months(rule: Rule, start: date, since: date) -> Iterator[date]:
    step = rule.interval * (12 if rule.every == "year" else 1)
    origin, reached = (day.year * 12 + day.month - 1 for day in (start, since))
    for months in _steps(origin, step, reached, LAST_YEAR * 12 + 11):
        year, month = months // 12, months % 12 + 1
        yield date(year, month, min(start.day, monthrange(year, month)[1]))


def _steps(origin: int, step: int, reached: int, last: int) -> range:
    """Every `step` from `origin`, starting with the latest that is not past `reached`."""
    return range(reached - (reached - origin) % step, last + 1, step)
