"""When a campaign's rows would leave, if its account took it now."""

from bisect import bisect_left
from datetime import datetime, timedelta

from recado.contracts import events as ev
from recado.domain import accounts, forecast
from recado.domain.accounts import Account

_BEHIND_EVERYONE = 1 << 62


def time_of_row(
    account: Account, zone: str, now: datetime, campaign: ev.CampaignAccepted, place: int
) -> datetime | None:
    """`place` counts the accepted rows from 1. None is over five years away."""
    shortened = campaign.model_copy(update={"accepted": place, "arrival": _BEHIND_EVERYONE})
    with_rows = accounts.evolve(account, shortened, now)
    return forecast.finish_of(with_rows, zone, now, campaign.campaign_id)


def rows_before(
    account: Account, zone: str, now: datetime, campaign: ev.CampaignAccepted, end: datetime
) -> int:
    """How many rows have their turn before `end`, or are too far away to tell."""
    horizon = now + timedelta(seconds=forecast.HORIZON_SECONDS)

    def is_late(place: int) -> bool:
        return (time_of_row(account, zone, now, campaign, place) or horizon) >= end

    return bisect_left(range(1, campaign.accepted + 1), True, key=is_late)
