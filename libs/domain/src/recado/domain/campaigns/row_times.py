"""A time for each row of a campaign: which columns have it, and when the row is then sent."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, time, timedelta

from msgspec import Struct

from recado.contracts.lists import RowTimeCause
from recado.domain.campaigns.option_columns import SEND_AT
from recado.domain.campaigns.time_cells import NoTime, Order, Written, read_cell
from recado.domain.messages.timing import Times
from recado.domain.refusal import Refusal
from recado.domain.stored import replace
from recado.domain.text import folded
from recado.domain.times import read_time, zone_of

_FIELD = SEND_AT.field
_TWO_NAMES = re.compile(r"\s*[,+;]\s*")
# It matches a folded name. A second time of day, such as that of the end, has other words in it.
_TIME_OF_DAY = re.compile(
    r"(hora|horario|hr|time|hour|start|inicio|appointment|appt|consulta|cita|turno|envio|send"
    r"|agendamento|atendimento|de|da|do|del|la|of)+"
)
_NAMES_A_TIME = re.compile(r"hora|hr|time|hour")
_YEAR_FIRST = "Write the date with its year first, as in 2030-01-31"
COMPLAINTS: dict[RowTimeCause, str] = {
    "notATime": "The row's time cannot be read. Write it as in 2030-01-31 14:30.",
    "dateAlone": "The row has a date and no time of day. If that is in another column, name both "
    f"in {_FIELD}, as in: Date, Time.",
    "timeAlone": "The row has a time of day and no date. If that is in another column, name both "
    f"in {_FIELD}, as in: Date, Time.",
    "noYear": "The row's date has no year.",
    "ambiguousDate": "The row's day and month could be either way round, since the tenant's "
    f"country or the list's other dates do not settle it. {_YEAR_FIRST}.",
    "twoTimes": "The row's two columns have different times.",
    "noSuchTime": "The row names a day or a time of day that does not exist in the order that the "
    "tenant's country writes dates in.",
    "yearOutOfRange": "The row's year is too far from now.",
    "skippedTime": "The clock skips the row's time, as daylight saving begins.",
    "repeatedTime": "The clock repeats the row's time, as daylight saving ends. Add its offset.",
    "afterExpiry": "The row would be sent after the campaign's expires_at.",
}


class RowTiming(Struct, frozen=True):
    """`campaign` has the present as its `due`. Each row is sent so long `before` its own time."""

    column: str
    before: timedelta
    campaign: Times
    zone: str | None
    order: Order | None
    # What an earlier reading of the whole list has shown.
    doubts_order: bool = False
    has_dates_alone: bool = False

    @property
    def names(self) -> list[str]:
        return [self.column, *_TWO_NAMES.split(self.column)]

    def times_of(self, at: datetime) -> Times:
        """A reminder that is late goes now, and one that waits until `at` does not go at all."""
        it, first = self.campaign, at - self.before
        expires_at = min(at, it.expires_at or at) if self.before else it.expires_at
        series = it.series and replace(it.series, first=first)
        return Times(max(first, it.due), expires_at, series)


class ReadAgain(Exception):
    """Only the whole list shows how its rows must be read."""

    def __init__(self, timing: RowTiming) -> None:
        self.timing = timing


def time_columns(asked: str, names: Sequence[str]) -> list[int]:
    """The date's column, and that of the time of day if there is one. Empty if one is missing."""
    whole = SEND_AT.column(asked, names)
    if whole is None:
        pair = [SEND_AT.column(it, names) for it in _TWO_NAMES.split(asked)]
        return [it for it in pair if it is not None] if len(pair) == 2 and None not in pair else []
    others = [at for at, name in enumerate(names) if at != whole and _is_time_of_day(name)]
    return [whole, *others] if len(others) == 1 else [whole]


def _is_time_of_day(name: str) -> bool:
    key = folded(name[:80])
    return bool(_NAMES_A_TIME.search(key) and _TIME_OF_DAY.fullmatch(key))


class TimeReader:
    """Reads one list's rows in turn."""

    def __init__(self, timing: RowTiming) -> None:
        self.timing = timing
        self._orders_shown = Counter[Order | None]()
        self._has_presumed = False
        self._at_midnight = set[bool]()

    def time_of(self, cells: Sequence[str], names: Sequence[str]) -> datetime:
        """`names` are those of all the row's columns. Raises `NoTime`."""
        timing, written = self.timing, self._written(cells, names)
        self._orders_shown[written.shows] += 1
        self._has_presumed |= written.is_presumed
        if timing.doubts_order and written.is_presumed:
            raise NoTime("ambiguousDate")
        if timing.order and written.shows not in (None, timing.order):
            raise NoTime("noSuchTime")
        if written.day is None:
            raise NoTime("timeAlone" if written.clock else "notATime")
        if written.clock is None:
            raise NoTime("dateAlone")
        if not written.offset:
            zone_of(timing.zone)
        try:
            text = f"{written.day}T{written.clock}{written.offset}"
            at = read_time(text, timing.zone, _FIELD)
        except Refusal as refusal:
            raise NoTime(next(it for it in COMPLAINTS if it == refusal.reason)) from None
        if (expires_at := timing.campaign.expires_at) and at - timing.before >= expires_at:
            raise NoTime("afterExpiry")
        return at

    def finish(self) -> None:
        """A database or a script writes a date as its midnight, so all such rows have no time."""
        timing, seen = self.timing, self._orders_shown
        if timing.order and self._has_presumed and not seen[timing.order] and seen.keys() - {None}:
            timing = replace(timing, order=None, doubts_order=True)
        if self._at_midnight == {True}:
            timing = replace(timing, has_dates_alone=True)
        if timing != self.timing:
            raise ReadAgain(timing)

    def _written(self, cells: Sequence[str], names: Sequence[str]) -> Written:
        first = read_cell(cells[0], self.timing.order)
        is_midnight = first.day is not None and first.clock == time.min
        if len(cells) == 1:
            self._at_midnight |= {is_midnight} if first.clock else set()
        if is_midnight and (len(cells) > 1 or self.timing.has_dates_alone):
            first = replace(first, clock=None, offset="")
        is_whole = first.day is not None and first.clock is not None
        # A column that was only found by its name may be of something else.
        if len(cells) == 1 or not cells[1].strip() or (is_whole and self._names_one(names)):
            return first
        second = read_cell(cells[1], self.timing.order)
        if first.day is None:
            first, second = second, first
        elif is_whole and second.clock not in (None, first.clock):
            raise NoTime("twoTimes")
        if is_whole or second.clock is None:
            return first
        return replace(first, clock=second.clock, offset=second.offset)

    def _names_one(self, names: Sequence[str]) -> bool:
        asked = self.timing.column
        return not _TWO_NAMES.search(asked) or SEND_AT.column(asked, names) is not None
