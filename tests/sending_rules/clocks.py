"""Moving a tenant's wall clock, by its zone, in place of waiting for a time of day."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo


def zone(hours_east):
    return f"Etc/GMT{-hours_east:+d}"


def today_and_tomorrow():
    """Two zones that are a day apart, and where midnight is at least an hour off."""
    east = -11 if (datetime.now(UTC).hour - 12) % 24 == 23 else -12
    return zone(east), zone(east + 24)


def next_midnight(zone_name):
    now = datetime.now(ZoneInfo(zone_name))
    return now.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)


def zone_where_it_is(hour):
    """A zone whose clock reads between `hour` and `hour + 1`."""
    return zone((hour - datetime.now(UTC).hour + 12) % 24 - 12)
