from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.contracts.calendar import WEEKDAYS
from recado.domain.queues.windows import local_day, next_day_start, open_span
from recado.domain.tenants.settings import SendWindow

clock_times = st.integers(0, 47).map(lambda half: f"{half // 2:02}:{half % 2 * 30:02}")


def utc(text):
    return datetime.fromisoformat(f"2027-{text}Z")


@pytest.mark.parametrize(
    ("days", "hours", "at", "span"),
    [
        (["fri"], "09:00 18:00", "01-01T08:00", "01-01T08:00 01-01T17:00"),
        (["fri"], "09:00 18:00", "01-01T17:00", "01-08T08:00 01-08T17:00"),
        (["fri"], "22:00 06:00", "01-02T03:00", "01-01T21:00 01-02T05:00"),
        (["fri"], "09:00 09:00", "01-02T03:00", "01-01T08:00 01-02T08:00"),
        (["fri"], "00:00 24:00", "01-08T03:00", "01-07T23:00 01-08T23:00"),
        (["sun"], "01:00 02:30", "03-27T12:00", "03-28T00:00 03-28T01:00"),
        (["sun"], "02:10 02:40", "03-27T12:00", "04-04T00:10 04-04T00:40"),
        (["sun"], "01:00 04:00", "10-30T12:00", "10-30T23:00 10-31T03:00"),
    ],
)
def test_the_span_is_the_present_one_or_else_the_next(days, hours, at, span):
    opens, closes = hours.split()
    window = SendWindow(days=days, opens=opens, closes=closes)

    assert open_span(window, "Europe/Madrid", utc(at)) == tuple(map(utc, span.split()))


def test_a_day_without_a_midnight_starts_when_the_clock_jumps():
    assert local_day("America/Santiago", utc("09-05T03:59")) == date(2027, 9, 4)
    assert next_day_start("America/Santiago", utc("09-05T03:59")) == utc("09-05T04:00")


def test_a_day_with_a_repeated_last_hour_ends_after_it():
    assert next_day_start("America/Santiago", utc("04-04T02:30")) == utc("04-04T04:00")


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    days=st.lists(st.sampled_from(WEEKDAYS), min_size=1, unique=True),
    opens=clock_times,
    closes=clock_times,
    zone=st.sampled_from(["America/Santiago", "Europe/Madrid", "Asia/Kathmandu"]),
    near=st.sampled_from(["03-27", "09-04", "06-15"]),
    minutes=st.integers(0, 3000),
)
def test_an_instant_is_in_its_span_exactly_when_the_wall_clock_says_so(
    days, opens, closes, zone, near, minutes
):
    at = utc(f"{near}T00:00") + timedelta(minutes=minutes)
    start, end = open_span(SendWindow(days=days, opens=opens, closes=closes), zone, at)

    wall = at.astimezone(ZoneInfo(zone))
    time, today, yesterday = f"{wall:%H:%M}", wall.weekday(), wall.weekday() - 1
    opened_today = WEEKDAYS[today] in days and opens <= time and (time < closes or closes <= opens)
    open_overnight = WEEKDAYS[yesterday] in days and time < closes <= opens
    assert (start <= at) == (opened_today or open_overnight)
    assert max(start, at) < end
    assert start.tzinfo == end.tzinfo == UTC
