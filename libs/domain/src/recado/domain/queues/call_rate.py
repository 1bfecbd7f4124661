"""The pace of an account whose gateway takes several calls at once.

Each claim takes the next of evenly spaced turns. A contact has one call under way at a time, which
keeps their messages in order.
"""

from datetime import datetime, timedelta

from recado.domain.accounts.account import Account, Slowdown
from recado.domain.stored import replace

# Turns are a little wider than the rate asks, so that a sender that was held up catches up.
_HEADROOM = 1.0125
_LONGEST_PAUSE = timedelta(seconds=60)
_SLOW_FOR = timedelta(seconds=60)
_MOST_HALVINGS = 6


def seconds_each(account: Account, at: datetime) -> float:
    """The least time from one call's start to the next. Each refusal in a row doubles it."""
    if not account.abilities.several_calls:
        return 0
    per_second = account.settings.messages_per_second
    if (slowdown := _present_slowdown(account, at)) is not None:
        per_second = max(1, per_second >> slowdown.times)
    return _HEADROOM / per_second


def after_claim(account: Account, at: datetime) -> Account:
    """`at` is when that call may begin."""
    if not account.abilities.several_calls:
        return account
    next_call_at = at + timedelta(seconds=seconds_each(account, at))
    return replace(account, next_call_at=next_call_at, slowdown=_present_slowdown(account, at))


def after_throttle(account: Account, claimed_at: datetime, now: datetime) -> Account:
    """The calls that were under way together are refused together, and that counts once."""
    last = _present_slowdown(account, now)
    if last is not None and claimed_at < last.at:
        return account
    slowdown = Slowdown(min(last.times + 1, _MOST_HALVINGS) if last else 1, now)
    return replace(account, slowdown=slowdown, next_call_at=_pause_ends_at(slowdown))


def is_throttled(account: Account, at: datetime) -> bool:
    return account.slowdown is not None and at < _pause_ends_at(account.slowdown)


def busy_contacts(account: Account, now: datetime) -> set[str | None]:
    """Those whose next message must wait for the end of a call."""
    landing = {it.contact for it in account.landing if it.until > now}
    return landing.union([it.contact for it in account.claims])


def _pause_ends_at(slowdown: Slowdown) -> datetime:
    return slowdown.at + min(timedelta(seconds=1 << slowdown.times), _LONGEST_PAUSE)


def _present_slowdown(account: Account, at: datetime) -> Slowdown | None:
    it = account.slowdown
    return it if it is not None and at < _pause_ends_at(it) + _SLOW_FOR else None
