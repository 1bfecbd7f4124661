"""A message may be late only by what its queue, its holds and the faults explain."""

import math
from bisect import bisect_right
from functools import cache
from itertools import accumulate

from tests.chaos.evidence import in_scope
from tests.chaos.history import ROLLBACKS

# How much of a message's wait may have no explanation.
UNEXPLAINED_SECONDS = 5
# What a sender may need between one call's gap and the next claim.
TURN_SECONDS = 0.25
# The longest pause after the Cloud API has refused the load's calls for their rate.
THROTTLED_SECONDS = 8
# How soon sending must resume after a fault, and after one that took Postgres back.
RECOVERY_SECONDS = 15
ROLLBACK_SECONDS = 30
# Sends do not depend on these. A spoiled send explains only the time of its own call.
_HARMLESS = ("notifier", "gateway's sends", "gateway's webhook_copies")


class Spans:
    """Spans of time, which may overlap."""

    def __init__(self, spans):
        self._begins, self._ends = [], []
        for began, ended in sorted(spans):
            if self._ends and began <= self._ends[-1]:
                self._ends[-1] = max(self._ends[-1], ended)
            else:
                self._begins.append(began)
                self._ends.append(ended)
        lengths = (ended - began for began, ended in zip(self._begins, self._ends, strict=True))
        self._before = [0, *accumulate(lengths)]

    def uncovered(self, began, ended):
        return ended - began - (self._covered_until(ended) - self._covered_until(began))

    def _covered_until(self, at):
        if (last := bisect_right(self._begins, at) - 1) < 0:
            return 0
        return self._before[last] + min(at, self._ends[last]) - self._begins[last]


def late_messages(seen, account, waits):
    for wait, seconds in unexplained_waits(seen, account, waits):
        if seconds > UNEXPLAINED_SECONDS:
            yield f"{wait.message.tag} waited {seconds:,.1f} s that nothing explains"


def unexplained_waits(seen, account, waits):
    faults = list(_faults(seen.history, account))
    queue = [*faults, *_sends(seen, account), *seen.holds(account, "failing")]
    pauses = [stop for stop in seen.stops[account] if not stop.cancels]
    limits = seen.history.accounts[account]

    @cache
    def explained(is_note, capped, pause_numbers):
        if is_note:
            return Spans(faults)
        held = [(pauses[n].asked, pauses[n].lifted or math.inf) for n in pause_numbers]
        if capped and (reached := _cap_reached(seen, account, limits.cap)) is not None:
            held.append((reached, max(reached, limits.cap_lifted or math.inf)))
        return Spans([*queue, *held])

    for wait in waits:
        message = wait.message
        ended = wait.claim.calls[0].began if wait.claim and wait.claim.calls else wait.ended
        if ended > wait.ready:
            its_pauses = tuple(n for n, stop in enumerate(pauses) if in_scope(stop, message))
            spans = explained(message.type == "note", message.capped, its_pauses)
            behind = sum(
                spans.uncovered(max(began, wait.ready), min(over, ended))
                for began, over in seen.contact_busy(message)
                if began < ended and wait.ready < over
            )
            yield wait, spans.uncovered(wait.ready, ended) - behind


def _faults(history, account):
    for fault in history.faults:
        is_elsewhere = fault.target in history.accounts and fault.target != account
        if fault.rollback:
            yield fault.rollback.began, fault.rollback.ended + ROLLBACK_SECONDS
        elif not (fault.name in ROLLBACKS or is_elsewhere or fault.target.startswith(_HARMLESS)):
            # With the seconds that need no explanation, this comes to the time for a recovery.
            yield fault.began, (fault.ended or math.inf) + RECOVERY_SECONDS - UNEXPLAINED_SECONDS


def _sends(seen, account):
    """A claim takes the account until it is over. Where it is one of several, it takes one turn."""
    limits = seen.history.accounts[account]
    pause = limits.greatest_gap + TURN_SECONDS
    for claim in seen.claims_on[account]:
        yield claim.began, (claim.began if limits.several_calls else seen.over_at(claim)) + pause
        for event in claim.outcomes if limits.per_second else ():
            if event.type == "SendAborted" and any(it.fault == "cloud_error" for it in claim.calls):
                yield event.at, event.at + THROTTLED_SECONDS


def _cap_reached(seen, account, cap):
    if cap is None:
        return None
    counted = [
        claim.began
        for claim in seen.claims_on[account]
        if seen.history.messages[claim.tag].capped
        and any(event.type in ("MessageSent", "SendUnconfirmed") for event in claim.outcomes)
    ]
    return counted[cap - 1] if len(counted) >= cap else None


def slow_recoveries(seen):
    for fault in seen.history.faults:
        most = ROLLBACK_SECONDS if fault.rollback else RECOVERY_SECONDS
        released = fault.rollback and released_after(seen.history, fault.rollback)
        if (seconds := max(fault.recovery or 0, released or 0)) > most:
            yield f'sending resumed {seconds:.1f} s after "{fault.name}", not within {most} s'


def released_after(history, rollback):
    """How long after the rollback the last account's hold was lifted, if any was held."""
    faults = (fault.rollback for fault in history.faults if fault.rollback)
    until = min((it.began for it in faults if it.began > rollback.began), default=math.inf)
    lifts = [
        event.at - rollback.ended
        for event in history.changes
        if (event.type, event.reason) == ("QueueResumed", "recovering")
        and rollback.began <= event.at < until
    ]
    return max(lifts, default=None)
