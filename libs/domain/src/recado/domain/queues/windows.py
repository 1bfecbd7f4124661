"""Send windows, closed dates and calendar days, by a zone's wall clock."""

from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from msgspec import Struct

from recado.contracts.calendar import WEEKDAYS
from recado.domain.tenants.settings import SendWindow, TenantSettings
from recado.domain.times import zone_of

_DAY = timedelta(days=1)


class Calendar(Struct, frozen=True, gc=False):
    """A tenant's zone, and the local days that it has closed, in order."""

    zone: str
    closed: tuple[date, ...] = ()

    def is_closed(self, at: datetime) -> bool:
        day = local_day(self.zone, at)
        return self._next_closed(day) == day

    def next_closing(self, at: datetime) -> datetime | None:
        """For a time on an open day. It looks no further than a year, and then may be early."""
        today = local_day(self.zone, at)
        if (day := self._next_closed(today)) is None:
            return None
        midnight = datetime.combine(min(day, today + 366 * _DAY), time.min)
        start = _when_clock_reaches(midnight, zone_of(self.zone))
        return start if start > at else next_day_start(self.zone, at)

    def _next_closed(self, day: date) -> date | None:
        index = bisect_left(self.closed, day)
        return self.closed[index] if index < len(self.closed) else None


def calendar_of(settings: TenantSettings) -> Calendar:
    return Calendar(settings.timezone or "UTC", settings.closed_dates)


def open_span(window: SendWindow, zone: str, at: datetime) -> tuple[datetime, datetime]:
    """The span [opens, closes), in UTC, that contains `at`, or else the next one."""
    clock = zone_of(zone)
    opening = _since_midnight(window.opens)
    length = (_since_midnight(window.closes) - opening) % _DAY or _DAY
    today = datetime.combine(local_day(zone, at), time.min)
    # From two days back: a window that opens at 24:00 belongs to the day before it starts.
    days = (today + offset * _DAY for offset in count(-2))
    spans = (
        (
            _when_clock_reaches(day + opening, clock),
            _when_clock_reaches(day + opening + length, clock),
        )
        for day in days
        if WEEKDAYS[day.weekday()] in window.days
    )
    # A window that lies wholly in a skipped hour does not open that day.
    return next((opens, closes) for opens, closes in spans if closes > max(at, opens))


def local_day(zone: str, at: datetime) -> date:
    return at.astimezone(zone_of(zone)).date()


def day_start(zone: str, at: datetime) -> datetime:
    return _when_clock_reaches(datetime.combine(local_day(zone, at), time.min), zone_of(zone))


def next_day_start(zone: str, at: datetime) -> datetime:
    midnight = datetime.combine(local_day(zone, at) + _DAY, time.min)
    start = _when_clock_reaches(midnight, zone_of(zone))
    if start > at:
        return start
    # The clock went back across midnight, so the day begins a second time.
    return midnight.replace(tzinfo=zone_of(zone), fold=1).astimezone(UTC)


def _since_midnight(clock_time: str) -> timedelta:
    return timedelta(hours=int(clock_time[:2]), minutes=int(clock_time[3:]))


def _when_clock_reaches(wall: datetime, clock: ZoneInfo) -> datetime:
    """The first instant at which the clock reads `wall` or later."""
    by_old_offset = wall.replace(tzinfo=clock).astimezone(UTC)
    by_new_offset = wall.replace(tzinfo=clock, fold=1).astimezone(UTC)
    if by_old_offset <= by_new_offset:
        return by_old_offset
    # The clock skips `wall`, and jumps somewhere between the two.
    seconds = range(int(by_new_offset.timestamp()), int(by_old_offset.timestamp()) + 1)
    jump = bisect_left(
        seconds, wall, key=lambda second: datetime.fromtimestamp(second, clock).replace(tzinfo=None)
    )
    return datetime.fromtimestamp(seconds[jump], UTC)
