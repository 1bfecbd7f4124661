"""What holds an account's queue. Each hold is lifted only by its own cause."""

from collections.abc import Collection
from datetime import datetime, timedelta

from recado.contracts.words import HOLDS_BY_PRECEDENCE, ConnectionCause, Hold
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.gateway import Offline, SeenConnection
from recado.domain.policy import SendPolicy

FAILING_AFTER = 5
LIFTED_BY_HAND: tuple[Hold, ...] = ("manual", "failing")
# At the default base of 30 s, tries on an instance that only claims to be open end 16 min apart.
_MOST_DOUBLINGS = 6
# A person has to mend these, and WhatsApp counts each try against the number.
_NOT_SOON_MENDED: tuple[ConnectionCause, ...] = ("restricted", "not_set_up")
_TRY_AGAIN_AFTER = timedelta(minutes=15)


def decide_pause(account: Account, until: datetime | None) -> list[ev.Event]:
    """The latest pause says when the queue resumes, also where it was paused already."""
    if "manual" in account.holds and until == account.paused_until:
        return []
    return [ev.QueuePaused(**account.ref(), reason="manual", until=until)]


def decide_holds(
    account: Account,
    now: datetime,
    *,
    by_operator: bool,
    add: Collection[Hold] = (),
    lift: Collection[Hold] = (),
) -> list[ev.AccountEvent]:
    """The events that bring an account's holds in line with their causes."""
    causes: dict[Hold, bool] = {
        "recovering": "recovering" in account.holds or "recovering" in add,
        "operator": by_operator,
        "manual": "manual" in account.holds and not has_ended(account.paused_until, now),
        "failing": "failing" in account.holds or _is_failing(account),
        "disabled": not account.settings.whatsapp_queue_enabled,
        "unsupported_instance": account.unsupported,
        "disconnected": account.connection == "closed"
        and account.settings.whatsapp_pause_on_disconnect,
        "gateway_unreachable": account.connection == "unreachable",
    }
    wanted = [hold for hold in HOLDS_BY_PRECEDENCE if causes[hold] and hold not in lift]
    events: list[ev.AccountEvent] = [
        ev.QueuePaused(**account.ref(), reason=hold) for hold in wanted if hold not in account.holds
    ]
    remaining = [hold for hold in HOLDS_BY_PRECEDENCE if hold in wanted or hold in account.holds]
    for hold in account.holds:
        if hold not in wanted:
            remaining.remove(hold)
            still = remaining[0] if remaining else None
            events.append(ev.QueueResumed(**account.ref(), reason=hold, still_held_by=still))
    return events


def has_ended(until: datetime | None, now: datetime) -> bool:
    return until is not None and until <= now


def _is_failing(account: Account) -> bool:
    bad = account.bad_sends
    last = FAILING_AFTER - 1
    return any(bad[n + last] - bad[n] == last for n in range(len(bad) - last))


def is_outdated(account: Account, seen: SeenConnection, began_at: datetime) -> bool:
    """Whether a check disagrees with an observation made since it began."""
    observed = (account.connection_at, account.checked_at)
    return seen != account.last_seen and any(at and began_at < at for at in observed)


def decide_check(
    account: Account, seen: SeenConnection, now: datetime, *, by_hand: bool = False
) -> ev.AccountEvent | None:
    if account.removed:
        return None
    if seen == account.last_seen:
        # A gateway that admits the loss will be believed when it reports the return.
        if seen != "open" and account.distrust_until is not None:
            return _lost(account, seen)
        return None
    if seen != "open":
        return _lost(account, seen)
    if account.connection == "unknown":
        return ev.ConnectionConfirmed(**account.ref())
    # Without the pause nothing waits for the monitor, and each try has its own backoff.
    spaced_out = (
        account.settings.whatsapp_pause_on_disconnect or account.connection == "unreachable"
    )
    if spaced_out and not by_hand and account.distrust_until and now < account.distrust_until:
        return None
    return ev.ConnectionRestored(**account.ref())


def decide_offline(
    account: Account, outcome: Offline, claimed_at: datetime, now: datetime, policy: SendPolicy
) -> list[ev.Event]:
    """A failed send is trusted over a state of `open`, for longer each time in a row."""
    if account.distrust_until and account.connection_at and claimed_at < account.connection_at:
        return []  # Another call that was under way with it has shown this already.
    repeats = min(account.closed_sends, _MOST_DOUBLINGS)
    until = now + policy.backoff(repeats) if repeats else now
    if outcome.code in _NOT_SOON_MENDED:
        until = max(until, now + _TRY_AGAIN_AFTER)
    return [_lost(account, outcome.code, until)]


def _lost(
    account: Account, cause: ConnectionCause, distrust_until: datetime | None = None
) -> ev.ConnectionLost:
    return ev.ConnectionLost(
        **account.ref(),
        connection="closed" if cause == "disconnected" else "unreachable",
        cause=cause,
        distrust_until=distrust_until,
    )
