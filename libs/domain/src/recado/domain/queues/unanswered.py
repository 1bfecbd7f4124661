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


def is_unanswered(claim: Claim, now: datetime) -> bool:
    return claim.at + UNANSWERED_AFTER <= now


def look_up_at(account: Account, claim: Claim) -> datetime:
    """Soon at first, then less often, and a last time when the claim goes stale."""
    last, is_reported = claim.looked_up_at, claim.reported_gateway_id is not None
    if claim.stale_at and not (account.abilities.history or is_reported):
        return claim.stale_at  # There is nowhere to look.
    if last is None or is_reported:
        # The webhook often beats a healthy call's answer, so it hastens only the later look-ups.
        latest = claim.at + _FIRST_LOOK_UP_BY
        at = latest - (latest - _EPOCH) % _STEP
    else:
        at = last + min((last - claim.at) / 2, _LONGEST_PAUSE)
    return min(at, claim.stale_at or at)


def waits_until(account: Account, now: datetime) -> datetime | None:
    """When the unanswered claims that hold up the whole account end, if nothing shows a call."""
    if account.can_claim or not is_unanswered(account.claims[-1], now):
        return None
    return max(now, account.claims[0].stale_at or now)


def holds_up(account: Account, contact: str | None, now: datetime) -> bool:
    """Whether a call of unknown outcome keeps this contact's next message waiting."""
    return any(it.contact == contact and it.until > now for it in account.landing) or any(
        it.contact == contact and is_unanswered(it, now) for it in account.claims
    )
