from datetime import UTC, datetime

import pytest

from recado.domain.refusal import Refusal
from recado.domain.times import is_zone, read_time, zone_of


@pytest.mark.parametrize(
    "text",
    [
        "2030-01-05T12:00:00Z",
        "2030-01-05t12:00:00.000z",
        "2030-01-05T09:00-03:00",
        "20300105T090000-0300",
        "2030-01-05 13:00",
    ],
)
def test_a_time_is_read_by_its_offset_or_else_in_the_zone(text):
    read = read_time(text, "Europe/Madrid", "send_at")
    assert (read, read.tzinfo) == (datetime(2030, 1, 5, 12, tzinfo=UTC), UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2030-01-05", "date alone"),
        ("2030-01-05-03:00", "date alone"),
        ("05/01/2030 09:00", "ISO 8601"),
        ("1893456000", "ISO 8601"),
        ("2030-02-30T09:00Z", "does not exist"),
        ("2030-03-31T02:30", "skips"),
        ("2030-10-27T02:30", "repeats"),
        ("9999-12-31T23:59-12:00", "year"),
        ("0001-01-01T00:00+12:00", "year"),
    ],
)
def test_an_unusable_time_is_refused_with_its_field_and_cause(text, cause):
    with pytest.raises(Refusal) as refused:
        read_time(text, "Europe/Madrid", "send_at")
    assert refused.value.code == "invalidDate"
    assert refused.value.detail.startswith("send_at")
    assert cause in refused.value.detail


def test_a_wall_time_needs_a_zone():
    with pytest.raises(Refusal, match="timezoneRequired"):
        read_time("2030-01-05T09:00", None, "send_at")
    with pytest.raises(Refusal, match="timezoneRequired"):
        zone_of(None)


def test_only_iana_names_are_zones():
    assert all(map(is_zone, ["America/Sao_Paulo", "UTC"]))
    assert not any(map(is_zone, ["", "America", "localtime", "../UTC", "-03:00"]))
