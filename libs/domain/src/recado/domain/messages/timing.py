"""Reads the times that an author gives: when a message is due, expires and recurs."""

from datetime import datetime, timedelta

from msgspec import Struct

from recado.contracts.calendar import Recurrence
from recado.contracts.queue import JobOptions
from recado.contracts.scheduled import ScheduleInput
from recado.domain import events as ev
from recado.domain.context import Context
from recado.domain.messages.sequences import Place
from recado.domain.refusal import Refusal
from recado.domain.tenants.settings import TenantSettings
from recado.domain.times import read_time, zone_of


class Times(Struct, frozen=True):
    due: datetime
    expires_at: datetime | None
    series: ev.Series | None
    place: Place | None = None


def read_job_times(
    options: JobOptions, series_id: str, context: Context, place: Place | None = None
) -> Times:
    zone, asked_at = context.settings.timezone, context.asked_at
    first, due = asked_at, context.now
    if place is not None:
        first = due = place.due
    elif options.send_at is not None:
        first = read_time(options.send_at, zone, "send_at")
        # A time that has passed means now, and does not jump the queue.
        due = first if first >= asked_at else context.now
    return Times(
        due,
        read_expiry(options.expires_at, max(first, asked_at), zone, "expires_at"),
        begin_series(options.recurrence, series_id, first, zone, context.now),
        place,
    )


def read_scheduled_times(
    request: ScheduleInput, series_id: str, context: Context, place: Place | None
) -> Times:
    settings, zone = context.settings, context.settings.timezone
    if place is None:
        due = read_due_time(request.scheduled_at or "", settings, context.asked_at)
    else:
        _check_horizon(due := place.due, settings, context.asked_at, "after")
    return Times(
        due,
        read_expiry(request.expires_at, due, zone, "expiresAt"),
        begin_series(request.recurrence, series_id, due, zone, context.now),
        place,
    )


def read_due_time(text: str, settings: TenantSettings, asked_at: datetime) -> datetime:
    least = settings.scheduled_messages.min_lead_time_minutes
    due = read_time(text, settings.timezone, "scheduledAt")
    if due < asked_at:
        detail = "scheduledAt has already passed; choose a later time."
        raise Refusal("dateInPast", detail, field="scheduledAt")
    if due < asked_at + timedelta(minutes=least):
        detail = f"scheduledAt must be at least {least} minute(s) ahead."
        raise Refusal("leadTimeTooShort", detail, field="scheduledAt", least=least)
    _check_horizon(due, settings, asked_at, "scheduledAt")
    return due


def _check_horizon(due: datetime, settings: TenantSettings, asked_at: datetime, field: str) -> None:
    most = settings.scheduled_messages.max_horizon_days
    if due > asked_at + timedelta(days=most):
        detail = f"{field} must be at most {most} day(s) ahead."
        raise Refusal("beyondHorizon", detail, field=field, most=most)


def read_expiry(text: str | None, due: datetime, zone: str | None, field: str) -> datetime | None:
    if text is None:
        return None
    expires_at = read_time(text, zone, field)
    check_expiry(expires_at, due, field)
    return expires_at


def check_expiry(expires_at: datetime | None, due: datetime, field: str) -> None:
    if expires_at is not None and expires_at <= due:
        detail = f"{field} must be later than the time of sending."
        raise Refusal("invalidDate", detail, "beforeSending", field=field)


def begin_series(
    recurrence: Recurrence | None, series_id: str, due: datetime, zone: str | None, now: datetime
) -> ev.Series | None:
    if recurrence is None:
        return None
    zone_of(zone)
    until = None
    if recurrence.until is not None:
        until = read_time(recurrence.until, zone, "recurrence.until")
        if until < due:
            detail = "recurrence.until must not be before the first time."
            raise Refusal("invalidDate", detail, "beforeSending", field="recurrence.until")
    return ev.Series(
        id=series_id,
        first=due,
        occurrence=1,
        started_at=now,
        every=recurrence.every,
        interval=recurrence.interval,
        weekdays=recurrence.weekdays or (),
        until=until,
        count=recurrence.count,
    )


def read_pause_end(text: str | None, context: Context) -> datetime | None:
    if text is None:
        return None
    until = read_time(text, context.settings.timezone, "until")
    if until <= context.asked_at:
        detail = "until has already passed, so nothing was paused; choose a later time."
        raise Refusal("dateInPast", detail, field="until")
    return until
