"""When a claim that has no outcome is looked up at the gateway, and how long its account waits.

Nobody can tell a dead sender from a slow call, so these rules are safe for both.
"""

from datetime import UTC, datetime, timedelta

from recado.domain.accounts.account import Account, Claim

UNANSWERED_AFTER = timedelta(seconds=4)
# Claims within one step share their first look-up time, so that one send after another leaves the
# index of offers alone. The wait, one step and the default least gap stay under 20 s together.
_STEP = timedelta(seconds=8)
_FIRST_LOOK_UP_BY = UNANSWERED_AFTER + _STEP
_LONGEST_PAUSE = timedelta(seconds=10)
_EPOCH = datetime.fromtimestamp(0, UTC)


def is_unanswered(account: Account, now: datetime) -> bool:
    return account.claim is not None and account.claim.at + UNANSWERED_AFTER <= now


def look_up_at(account: Account, claim: Claim) -> datetime:
    """Soon at first, then less often, and a last time when the claim goes stale."""
    last = account.looked_up_at
    if last is None or account.reported_gateway_id is not None:
        # The webhook often beats a healthy call's answer, so it hastens only the later look-ups.
        latest = claim.at + _FIRST_LOOK_UP_BY
        at = latest - (latest - _EPOCH) % _STEP
    else:
        at = last + min((last - claim.at) / 2, _LONGEST_PAUSE)
    return min(at, account.stale_at or at)


def waits_until(account: Account, now: datetime) -> datetime | None:
    """When an unanswered claim ends if nothing shows its call. None if there is no such claim."""
    return max(now, account.stale_at or now) if is_unanswered(account, now) else None
