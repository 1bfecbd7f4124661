"""What endpoints and readers of the feed got, against what the events topic has."""

import math
from collections import Counter

from tests.chaos.evidence import ROUNDING
from tests.chaos.history import TAKEN
from tests.chaos.losses import last_moments


def _takes(listener, event):
    return event.tenant == listener.tenant and event.type in (listener.types or [event.type])


def _owed(history, listener, since=-math.inf):
    events = history.topic.values()
    return [it for it in events if _takes(listener, it) and since < it.at <= history.heard_until]


def taken(endpoint):
    """How often it answered each event with a 2xx."""
    return Counter(it.event.id for it in endpoint.deliveries if it.answer == TAKEN)


def undelivered(history, endpoint):
    ids = taken(endpoint)
    return [it for it in _owed(history, endpoint, endpoint.answered) if it.id not in ids]


def skipped(history, feed):
    ids = {it.id for it in feed.events}
    return [it for it in _owed(history, feed) if it.id not in ids]


def unpublished(history, copies):
    """Those that the topic lacks, unless a rollback took them before they reached it."""
    at_risk = [last_moments(history, it.rollback) for it in history.faults if it.rollback]
    return [
        it
        for it in copies
        if it.id not in history.topic
        and it.at <= history.heard_until
        and not any(a <= it.at <= b for a, b in at_risk)
    ]


def _wrong_copies(history, listener, copies):
    for it in unpublished(history, copies):
        yield f"{listener} got {it}, which the topic lacks"
    for it in copies:
        if history.topic.get(it.id, it) != it:
            yield f"{listener} got {it}, which differs from the topic's"
        elif not _takes(listener, it):
            yield f"{listener} got {it}, which is of another tenant or type"


def wrong_deliveries(history, endpoint):
    yield from _wrong_copies(history, endpoint, endpoint.events)
    for it in endpoint.deliveries:
        if not it.is_signed:
            yield f"{endpoint} got {it.event} with a signature that fails"
        if it.event.at < endpoint.asked - ROUNDING:
            yield f"{endpoint} got {it.event}, which is from before its creation"


def wrong_pages(history, feed):
    yield from _wrong_copies(history, feed, feed.events)
    for reading in feed.readings:
        for id, count in Counter(it.id for it in reading.events).items():
            if count > 1:
                yield f"{feed} gave {id} {count} times"
    rollbacks = sorted(it.rollback.began for it in history.faults if it.rollback)
    for at in (it.expired for it in feed.readings if it.expired):
        # Each rollback expires a reader's cursor once.
        if not (rollbacks and rollbacks[0] <= at):
            yield f"{feed} refused a cursor as expired, with no rollback"
        rollbacks = [it for it in rollbacks if it > at]
