"""Dates and times of day, by a spreadsheet's number format."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.dates import format_date

from recado.domain.campaigns.time_cells import DateCell, Order
from recado.sheets.literals import literal

# These tokens stand for the two formats that a spreadsheet takes from the regional settings.
SHORT_DATE, LONG_DATE = "[short date]", "[long date]"

_DAY_SECONDS = 86_400
_FIELD = re.compile(r"y+|m+|d+|h+|s+|\[(h+|m+|s+|short date|long date)\]|am/pm|a/p")
_CLDR_NAMES = {"mmm": "MMM", "mmmm": "MMMM", "mmmmm": "MMMMM", "ddd": "EEE", "dddd": "EEEE"}
_ELAPSED_SECONDS = {"h": 3600, "m": 60, "s": 1}


def is_date_format(tokens: list[str]) -> bool:
    # An unquoted letter beside digit places belongs to a currency or a unit, as in `S/ #,##0.00`.
    has_places = "#" in tokens or ("0" in tokens and "ss" not in map(str.lower, tokens))
    return not has_places and any(_FIELD.fullmatch(token.lower()) for token in tokens)


def date_writer(
    tokens: list[str], locale: Locale | None, epoch: datetime
) -> Callable[[float], str]:
    """Without a locale, short dates are ISO 8601, which nobody reads with day and month swapped."""
    fields = _fields(tokens)
    twelve_hours = "am/pm" in fields.values() or "a/p" in fields.values()
    of_time = [index for index, field in fields.items() if _is_time(field)]
    of_date = [index for index in fields if index not in of_time]
    whole = range(len(tokens))
    at_midnight = range(of_date[0], of_date[-1] + 1) if of_date and of_time else whole

    @lru_cache(maxsize=1024)
    def write(days: float) -> str:
        try:
            seconds = round(days * _DAY_SECONDS)
            moment = epoch + timedelta(seconds=seconds)
        except OverflowError:
            return f"{days:.0f}"  # This is most likely a phone number in a column of dates.
        text = "".join(
            _write_field(fields[index], moment, seconds, locale, twelve_hours=twelve_hours)
            if index in fields
            else literal(tokens[index])
            for index in (whole if seconds % _DAY_SECONDS else at_midnight)
        )
        cell = DateCell(text.strip())
        cell.moment, cell.has_day = moment, seconds >= _DAY_SECONDS
        cell.shows_clock = bool(of_time)
        return cell

    return write


def order_in(country: str | None) -> Order | None:
    """None where dates are written with the year first, so that other ones may be either way."""
    try:
        pattern = Locale.parse(f"und_{country}").date_formats["short"].pattern if country else "y"
    except (UnknownLocaleError, ValueError):
        return None
    return "day" if pattern.startswith("d") else "month" if pattern.startswith("M") else None


def _fields(tokens: list[str]) -> dict[int, str]:
    """The fields by position. An `m` after hours or before seconds is minutes, and becomes `n`."""
    fields = {i: token.lower() for i, token in enumerate(tokens) if _FIELD.fullmatch(token.lower())}
    units = ["", *(field.lstrip("[") for field in fields.values()), ""]
    for order, (index, field) in enumerate(fields.items()):
        after_hours, before_seconds = units[order][:1] == "h", units[order + 2] in ("s", "ss")
        if field in ("m", "mm") and (after_hours or before_seconds):
            fields[index] = "n" * len(field)
    return fields


def _is_time(field: str) -> bool:
    return field not in (SHORT_DATE, LONG_DATE) and field[0] in "hnsa["


def _write_field(
    field: str, moment: datetime, seconds: int, locale: Locale | None, *, twelve_hours: bool
) -> str:
    if field == SHORT_DATE:
        if locale is None:
            return moment.date().isoformat()
        pattern = re.sub("y+", "y", locale.date_formats["short"].pattern)
        return format_date(moment, pattern, locale)
    if field == LONG_DATE:
        return format_date(moment, "full", locale or "en")
    if field in _CLDR_NAMES:
        return format_date(moment, _CLDR_NAMES[field], locale or "en")
    match field[0]:
        case "a":
            return "AM" if moment.hour < 12 else "PM"
        case "[":
            return str(seconds // _ELAPSED_SECONDS[field[1]]).zfill(len(field) - 2)
        case "y":
            return str(moment.year) if len(field) > 2 else f"{moment.year % 100:02}"
    hour = (moment.hour % 12 or 12) if twelve_hours else moment.hour
    units = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}
    return str(units[field[0]]).zfill(min(len(field), 2))
