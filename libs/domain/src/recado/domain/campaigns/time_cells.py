"""Dates and times of day as people write them in a list, in English, Portuguese and Spanish."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from recado.contracts.lists import RowTimeCause

# Which of day and month comes first in a date of numbers.
Order = Literal["day", "month"]

_LONGEST = 80
_MONTHS = (
    "january janeiro enero",
    "february fevereiro febrero",
    "march marco marzo",
    "april abril",
    "may maio mayo",
    "june junho junio",
    "july julho julio",
    "august agosto",
    "september setembro septiembre setiembre",
    "october outubro octubre",
    "november novembro noviembre",
    "december dezembro diciembre",
)
_WEEKDAYS = (
    "monday segunda lunes",
    "tuesday terca martes",
    "wednesday quarta miercoles",
    "thursday thurs quinta jueves",
    "friday sexta viernes",
    "saturday sabado",
    "sunday domingo",
)


def _spellings(names: str) -> set[str]:
    return {it for name in names.split() for it in (name, name[:3], name[:4])}


_MONTH_OF = {it: number for number, names in enumerate(_MONTHS, 1) for it in _spellings(names)}
_WEEKDAY_OF = {it: number for number, names in enumerate(_WEEKDAYS) for it in _spellings(names)}
_FILLERS = {*_WEEKDAY_OF, "feira", "at", "as", "a", "las", "la", "dia", "t"}
_FILLER = re.compile(rf"(?<![a-z.])(?:{'|'.join(_FILLERS)})(?![a-z])(?!\.? ?m\b)\.?")

_DAY = r"(?<![\d:])(?P<day>\d{1,2})(?:st|nd|rd|th|o|°)?"
_MONTH = rf"(?<![a-z])(?P<month>{'|'.join(_MONTH_OF)})(?![a-z])"
_YEAR = r"(?P<year>\d{4}|\d\d)(?![\d:h]| ?[ap]\.? ?m\b)"
_BETWEEN = r"[ ./,-]*(?:(?:del?|of) )?"
_DATES = [
    re.compile(it)
    for it in (
        r"(?<!\d)(?P<year>\d{4})([/.-])(?P<month>\d{1,2})\2(?P<day>\d{1,2})(?!\d)",
        rf"(?<![\d:])(?P<first>\d{{1,2}})([/.-])(?P<second>\d{{1,2}})\2{_YEAR}",
        rf"{_DAY}{_BETWEEN}{_MONTH}{_BETWEEN}{_YEAR}",
        rf"{_MONTH}[ ./-]*{_DAY}[ ,/-]+{_YEAR}",
    )
]
_WITHOUT_YEAR = re.compile(rf"\d/\d|\d{_BETWEEN}{_MONTH}|{_MONTH.replace('?P<month>', '')} \d")
_CLOCK = re.compile(
    r"(?P<hour>\d{1,2})(?:(?:[:.]| ?h ?)(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?)?"
    r" ?(?P<unit>h|hs|hrs?|horas?|min|m)?\.? ?(?:(?P<half>[ap])\.? ?m\.?)?"
    r" ?(?P<offset>z|utc|[+-]\d\d(?::?\d\d)?)?"
)


class DateCell(str):
    """A workbook's date or time as its format shows it, which may leave out a part of `moment`."""

    moment: datetime
    has_day: bool
    shows_clock: bool


class NoTime(Exception):
    def __init__(self, cause: RowTimeCause) -> None:
        self.cause: RowTimeCause = cause


class Written(Struct, frozen=True, gc=False):
    day: date | None = None
    clock: time | None = None
    offset: str = ""
    # The order that its date shows by itself, where only one of its numbers can be the month.
    shows: Order | None = None
    # Its day and month were told apart only by the order that was expected.
    is_presumed: bool = False


def read_cell(cell: str, order: Order | None) -> Written:
    """Raises `NoTime`. A date that shows its own order is read in that."""
    if isinstance(cell, DateCell):
        return _read_date_cell(cell, order)
    if len(cell) > _LONGEST:
        raise NoTime("notATime")
    return _read_text(cell, order)


def as_typed(cell: str, order: Order | None) -> str:
    """A workbook's cell as a text that is read as the same time."""
    if not isinstance(cell, DateCell):
        return cell
    it = _read_date_cell(cell, order)
    with suppress(NoTime):
        shown = read_cell(str(cell), order)
        if (shown.day, shown.clock) == (it.day, it.clock):
            return cell
    return " ".join(str(part) for part in (it.day, it.clock) if part is not None)


def _read_date_cell(cell: DateCell, order: Order | None) -> Written:
    day, clock = cell.moment.date(), cell.moment.time()
    if not cell.has_day:
        return Written(None, clock)
    # A spreadsheet that opens a text file converts the dates that fit its own order, and no others.
    shows, is_presumed = order if day.day > 12 else None, day.month != day.day <= 12
    has_clock = cell.shows_clock or clock != time.min
    return Written(day, clock if has_clock else None, "", shows, is_presumed)


@lru_cache(maxsize=4096)
def _read_text(cell: str, order: Order | None) -> Written:
    letters = unicodedata.normalize("NFKD", cell.casefold())
    text = " ".join(
        "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")).split()
    )
    found = next(filter(None, (pattern.search(text) for pattern in _DATES)), None)
    if found is None and _WITHOUT_YEAR.search(text):
        raise NoTime("noYear")
    rest = text if found is None else f"{text[: found.start()]} {text[found.end() :]}"
    weekdays = {_WEEKDAY_OF.get(it.rstrip(".")) for it in _FILLER.findall(rest)} - {None}
    rest = _FILLER.sub(" ", rest).strip(" ,-@()\u2013")
    try:
        clock, offset = (
            _clock_of(rest, has_t=bool(re.search(r"\dt\d", text))) if rest else (None, "")
        )
        if found is None:
            return Written(None, clock, offset)
        day, shows, is_presumed = _date_of(found.groupdict(), order)
    except ValueError:
        raise NoTime("noSuchTime") from None
    if is_presumed and weekdays - {day.weekday()}:
        raise NoTime("ambiguousDate")
    return Written(day, clock, offset, shows, is_presumed)


def _date_of(parts: dict[str, str], order: Order | None) -> tuple[date, Order | None, bool]:
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    if month := parts.get("month"):
        return date(year, _MONTH_OF.get(month) or int(month), int(parts["day"])), None, False
    first, second = int(parts["first"]), int(parts["second"])
    shows: Order | None = "day" if first > 12 else "month" if second > 12 else None
    is_presumed = shows is None and first != second
    if is_presumed and order is None:
        raise NoTime("ambiguousDate")
    day = date(year, first, second) if (shows or order) == "month" else date(year, second, first)
    return day, shows, is_presumed


def _clock_of(text: str, *, has_t: bool) -> tuple[time, str]:
    found = _CLOCK.fullmatch(text)
    if found is None or not (found["minute"] or found["unit"] or found["half"]):
        raise NoTime("notATime")
    offset = found["offset"] or ""
    # 09:00-10:00 is an hour's slot, and not a time in Hawaii.
    if offset.startswith("-") and not (found["second"] or (has_t and " " not in text)):
        raise NoTime("notATime")
    hour = int(found["hour"])
    if found["half"] and 1 <= hour <= 12:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    elif found["half"] == "a" and hour > 12:
        raise NoTime("noSuchTime")
    microsecond = int((found["part"] or "").ljust(6, "0")[:6])
    clock = time(hour, int(found["minute"] or 0), int(found["second"] or 0), microsecond)
    return clock, "Z" if offset in ("z", "utc") else offset
