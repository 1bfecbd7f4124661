"""Within a lane a retry goes first, then the earliest time, and then what was accepted first."""

import math
from collections import defaultdict

from tests.chaos.evidence import ROUNDING, in_scope


def overtakings(seen, account, waits):
    lanes = defaultdict(list)
    for wait in waits:
        if wait.message.type != "note":
            lanes[wait.message.lane].append(wait)
    pauses = [it for it in seen.stops[account] if "campaign" in it.scope and not it.cancels]
    for lane in lanes.values():
        yield from _overtakings_in(seen, lane, pauses)


def _overtakings_in(seen, lane, pauses):
    to_come, waiting = sorted(lane, key=lambda wait: -wait.since), []
    # The waits are in the order of the messages, and so a campaign's are in the order of its rows.
    places = {id(wait): place for place, wait in enumerate(lane)}
    claimed = (wait for wait in lane if wait.claim and not wait.claim.was_lost)
    for taken in sorted(claimed, key=lambda wait: wait.ended):
        now = taken.ended
        while to_come and to_come[-1].since < now - ROUNDING:
            waiting.append(to_come.pop())
        waiting = [wait for wait in waiting if wait.ended > now]
        ahead = [
            wait
            for wait in waiting
            if _is_ahead(wait, taken, places[id(wait)] < places[id(taken)])
            and not _may_be_passed(wait, taken, pauses)
            and not _waits_for_its_contact(seen, wait, taken)
        ]
        first = min(ahead, key=lambda it: (not it.is_retry, it.due, places[id(it)]), default=None)
        # A message from a backlog of commands waits for the rest, and so do those behind it.
        if first and not first.from_backlog:
            yield f"{taken.message.tag} went before {first.message.tag}"


def _is_ahead(wait, taken, is_earlier_row):
    if wait.is_retry or taken.is_retry:
        return not taken.is_retry
    if abs(wait.due - taken.due) > ROUNDING:
        return wait.due < taken.due
    one, other = wait.message, taken.message
    if one.campaign and one.campaign == other.campaign:
        return is_earlier_row
    return not one.repeats and (one.wordings[0].answered or math.inf) < other.wordings[0].asked


def _may_be_passed(wait, taken, pauses):
    """Its campaign may be paused, or it may be a follow-up that waits for replies to be read."""
    if wait.message.is_follow_up and not taken.message.is_follow_up:
        return True
    return wait.message.campaign and any(
        stop.asked <= taken.ended <= (stop.lifted or math.inf) and in_scope(stop, wait.message)
        for stop in pauses
    )


def _waits_for_its_contact(seen, wait, taken):
    spans = seen.contact_busy(wait.message) if wait.message.number != taken.message.number else ()
    return any(began <= taken.ended <= ended for began, ended in spans)
