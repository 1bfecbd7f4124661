from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.contracts.calendar import WEEKDAYS
from recado.domain.messages.recurrence import Rule, next_occurrence

ZONES = ["America/Santiago", "Europe/Madrid", "Australia/Lord_Howe", "America/Nuuk", "UTC"]


def at(wall, zone="UTC"):
    return datetime.fromisoformat(wall).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def series(rule, first, zone, length):
    times = [first]
    while len(times) <= length and (
        following := next_occurrence(rule, first=first, zone=zone, after=times[-1], made=len(times))
    ):
        times.append(following)
    return times[1:]


@pytest.mark.parametrize(
    ("rule", "zone", "walls"),
    [
        (Rule("month"), "UTC", "2027-01-31T09:00 2027-02-28T09:00 2027-03-31T09:00"),
        (Rule("year", 2), "UTC", "2028-02-29T09:00 2030-02-28T09:00 2032-02-29T09:00"),
        (Rule("day"), "America/Santiago", "2027-04-03T09:00 2027-04-04T09:00 2027-04-05T09:00"),
        (Rule("day"), "America/Santiago", "2027-09-04T00:30 2027-09-05T01:30 2027-09-06T00:30"),
        (Rule("day"), "Europe/Madrid", "2027-03-27T09:00 2027-03-28T09:00 2027-03-29T09:00"),
        (Rule("day"), "Europe/Madrid", "2027-03-27T02:30 2027-03-28T03:30 2027-03-29T02:30"),
        (Rule("day"), "Europe/Madrid", "2027-10-30T02:30 2027-10-31T02:30 2027-11-01T02:30"),
        (
            Rule("week", 2, ("fri", "mon")),
            "UTC",
            "2027-01-06T09:00 2027-01-08T09:00 2027-01-18T09:00 2027-01-22T09:00",
        ),
    ],
)
def test_a_series_follows_the_wall_clock(rule, zone, walls):
    first, *rest = (at(wall, zone) for wall in walls.split())
    assert series(rule, first, zone, len(rest)) == rest


def test_missed_occurrences_are_not_made_up():
    first, after = at("2027-01-01T09:00"), at("8027-01-04T10:00")
    following = next_occurrence(Rule("day"), first=first, zone="UTC", after=after, made=1)
    assert following == at("8027-01-05T09:00")


@pytest.mark.parametrize(
    ("rule", "repeats"),
    [
        (Rule("day", count=3), 2),
        (Rule("day", until=at("2027-01-04T09:00")), 3),
        (Rule("year", 3000), 2),
        (Rule("week", 10**12), 0),
    ],
)
def test_a_series_ends(rule, repeats):
    assert len(series(rule, at("2027-01-01T09:00"), "UTC", 10)) == repeats


@settings(derandomize=True, deadline=None, database=None)
@given(
    rule=st.builds(Rule, st.sampled_from(["day", "week", "month", "year"]), st.integers(1, 5))
    | st.builds(
        Rule,
        st.just("week"),
        st.integers(1, 3),
        st.lists(st.sampled_from(WEEKDAYS), min_size=1).map(tuple),
    ),
    zone=st.sampled_from(ZONES),
    half_hours=st.integers(0, 40_000),
    share=st.floats(0, 0.999),
)
def test_jumping_ahead_agrees_with_stepping_and_no_day_goes_twice(rule, zone, half_hours, share):
    first = at("2027-01-01T00:00") + timedelta(minutes=30 * half_hours)
    times = series(rule, first, zone, 60)
    after = first + (times[-1] - first) * share
    jumped = next_occurrence(rule, first=first, zone=zone, after=after, made=1)
    assert jumped == min(time for time in times if time > after)
    gaps = [later - earlier for earlier, later in zip([first, *times], times, strict=False)]
    assert min(gaps) >= timedelta(hours=23)
