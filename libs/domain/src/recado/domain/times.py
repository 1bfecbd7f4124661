"""Time zones, and times as callers write them."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from recado.contracts.reasons import TimeReason
from recado.domain.refusal import Refusal

FIRST_YEAR = 1900
LAST_YEAR = 9000

_EXAMPLE = "such as 2030-01-31T09:00:00-03:00"
# `fromisoformat` alone would take any character for the T, and so an offset for a time of day.
_ISO_8601 = re.compile(
    r"\d{4}-?\d\d-?\d\d"
    r"(?P<time>[T ]\d\d(:?\d\d(:?\d\d([.,]\d{1,12})?)?)?)?"
    r"(Z|[+-]\d\d(:?[0-5]\d)?)?",
    re.ASCII,
)


@cache
def _zone_names() -> frozenset[str]:
    # Some systems list these two, which name the machine's own zone and no zone.
    return frozenset(available_timezones() - {"localtime", "Factory"})


def is_zone(name: str) -> bool:
    return name in _zone_names()


def zone_of(name: str | None) -> ZoneInfo:
    if name is None:
        raise Refusal(
            "timezoneRequired",
            "The tenant has no time zone. Set timezone in its settings, such as America/Sao_Paulo.",
            "noZone",
        )
    if not is_zone(name):
        raise Refusal(
            "invalidRequest",
            "timezone must be an IANA name, such as America/Sao_Paulo.",
            "unknownZone",
            field="timezone",
        )
    return ZoneInfo(name)


def read_time(text: str, zone: str | None, field: str) -> datetime:
    """The instant, in UTC, that `text` names. Without an offset it is a wall time in `zone`."""
    written = _parse(text.strip().upper(), field)
    if written.tzinfo is not None:
        return written.astimezone(UTC)
    if zone is None:
        raise Refusal(
            "timezoneRequired",
            f"{field} has no offset and the tenant has no time zone. Add an offset, {_EXAMPLE}, "
            "or set timezone in the tenant's settings.",
            "noZone",
            field=field,
        )

    local = written.replace(tzinfo=zone_of(zone))
    by_old_offset, by_new_offset = (local.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    if by_old_offset > by_new_offset:
        raise _invalid(
            field,
            f"does not exist in {zone}: the clock skips it. Choose another time",
            "skippedTime",
            zone=zone,
        )
    if by_old_offset < by_new_offset:
        choices = f"{local.isoformat()} or {local.replace(fold=1).isoformat()}"
        raise _invalid(
            field,
            f"happens twice in {zone}: the clock repeats it. Write {choices}",
            "repeatedTime",
            zone=zone,
        )
    return by_old_offset


def read_day(text: str, zone: str, field: str) -> date:
    """The local day of a date, or of a time."""
    return read_span(text, zone, field)[0].astimezone(zone_of(zone)).date()


def read_span(text: str, zone: str, field: str) -> tuple[datetime, datetime]:
    """The first and the last instant that `text` covers. A date alone covers its local day."""
    shape = _ISO_8601.fullmatch(text := text.strip().upper())
    if shape is None or shape["time"] is not None:
        at = read_time(text, zone, field)
        return at, at
    day, local = _parse(f"{text}T00:00", field).date(), zone_of(zone)
    first, after = (datetime.combine(it, time(), local) for it in (day, day + timedelta(1)))
    return first.astimezone(UTC), after.astimezone(UTC) - timedelta.resolution


def _parse(text: str, field: str) -> datetime:
    shape = _ISO_8601.fullmatch(text)
    if shape is None:
        raise _invalid(field, f"must be an ISO 8601 date and time, {_EXAMPLE}", "notATime")
    if shape["time"] is None:
        raise _invalid(field, f"is a date alone. Add a time of day, {_EXAMPLE}", "dateAlone")
    try:
        written = datetime.fromisoformat(text)
    except ValueError:
        raise _invalid(
            field, "names a day, a time of day or an offset that does not exist", "noSuchTime"
        ) from None
    if not FIRST_YEAR <= written.year <= LAST_YEAR:
        raise _invalid(
            field,
            f"must be in a year from {FIRST_YEAR} to {LAST_YEAR}",
            "yearOutOfRange",
            least=FIRST_YEAR,
            most=LAST_YEAR,
        )
    return written


def _invalid(field: str, cause: str, reason: TimeReason, **params: str | int) -> Refusal:
    return Refusal("invalidDate", f"{field} {cause}.", reason, field=field, **params)
