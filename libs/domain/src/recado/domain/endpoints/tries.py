"""How hard an endpoint is tried: how many calls at once, when again, and when no longer."""

from datetime import datetime, timedelta

from msgspec import Struct

from recado.contracts.words import EndpointOffReason

ANSWER_SECONDS = 15
FEWEST_AT_ONCE, MOST_AT_ONCE = 8, 64
# After this many failures in a row, an endpoint is taken to be down and its events wait their turn.
DOWN_AFTER = 100
_LONGEST_BACKOFF = timedelta(hours=1)
_LONGEST_REST = timedelta(minutes=5)
# These refuse one event and show that the receiver is there, so it is not taken to be down.
_ABOUT_THE_EVENT = (400, 422)
_GONE = 410


class Patience(Struct, frozen=True):
    first_wait: timedelta
    give_up_after: timedelta


class Health(Struct, frozen=True, gc=False):
    """`failing_since` is the first failure after the latest success."""

    failing_since: datetime | None = None
    failures: int = 0
    at_once: int = FEWEST_AT_ONCE

    @property
    def is_down(self) -> bool:
        return self.failures >= DOWN_AFTER


def is_success(status: int | None) -> bool:
    return status is not None and 200 <= status < 300


def after_answer(health: Health, status: int | None, began_at: datetime) -> Health:
    """Calls at once grow with each success and halve with each failure, so a hang holds few."""
    if is_success(status):
        return Health(at_once=min(health.at_once + 1, MOST_AT_ONCE))
    # It counts from the same time as the event's tries, or that would be given up just before.
    since = min(health.failing_since or began_at, began_at)
    failures = 0 if status in _ABOUT_THE_EVENT else health.failures + 1
    return Health(since, failures, max(health.at_once // 2, FEWEST_AT_ONCE))


def rest_while_down(health: Health, patience: Patience, now: datetime) -> timedelta:
    """The pause between two handfuls of calls. It is a tenth of the outage so far."""
    outage = now - (health.failing_since or now)
    return max(patience.first_wait, min(outage / 10, _LONGEST_REST))


def reason_to_turn_off(
    health: Health, status: int | None, patience: Patience, now: datetime
) -> EndpointOffReason | None:
    if status == _GONE:
        return "gone"
    since = health.failing_since
    return "failing" if since is not None and now - since >= patience.give_up_after else None


def next_attempt_at(
    attempts: int, first_at: datetime, patience: Patience, now: datetime
) -> datetime | None:
    """None once the event has been tried for long enough. Its last try is at that very end."""
    end = first_at + patience.give_up_after
    wait = min(patience.first_wait * (1 << min(attempts - 1, 16)), _LONGEST_BACKOFF)
    return min(now + wait, end) if now < end else None
