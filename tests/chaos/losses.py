"""What a rollback of Postgres may take: a request from its last moments that Kafka never got."""

import math
from collections import Counter, defaultdict

from msgspec.structs import replace

from tests.chaos.evidence import ROUNDING
from tests.chaos.history import text_of
from tests.chaos.lateness import ROLLBACK_SECONDS

# An event that was committed this long before a rollback must have reached Kafka.
LAST_MOMENTS_SECONDS = 2
# The old database's last answers may still be on their way to the caller.
_IN_FLIGHT_SECONDS = 0.5
_NOT_THERE = {"notFound", "ticketNotFound"}
# Other holds and changes have events of these types too.
_REASONS = {"QueuePaused": "manual", "QueueResumed": "manual", "QueueChanged": "clear"}


def last_moments(history, rollback):
    """The earliest and the latest time at which a lost request can have been answered."""
    # No write is taken until the accounts are held, so an earlier answer is the old database's.
    holds = [
        event.at
        for event in history.changes
        if (event.type, event.reason) == ("QueuePaused", "recovering")
        and rollback.began <= event.at <= rollback.ended + ROLLBACK_SECONDS
    ]
    earliest = max(rollback.kept_until, rollback.began - LAST_MOMENTS_SECONDS)
    return earliest, max(rollback.ended + _IN_FLIGHT_SECONDS, min(holds, default=0))


def tells_of(events, told_by, asked, answered=math.inf):
    """Whether one of the events is of this type and id, and from while the request was open."""
    return any(
        (event.type, event.id) == told_by
        and event.reason == _REASONS.get(event.type, event.reason)
        and asked - ROUNDING <= event.at <= answered + ROUNDING
        for event in reversed(events)
    )


class Losses:
    """`remaining` is the history in which each lost request has the verdict "maybe"."""

    def __init__(self, history):
        self._at_risk = [last_moments(history, it.rollback) for it in history.faults if it.rollback]
        self._texts = {event.text for event in history.events}
        self._events = defaultdict(list)
        for event in (*history.events, *history.changes):
            self._events[event.id].append(event)
        self.counts = Counter()
        # The tags of lost messages, and the ids of those and of lost campaigns and tickets.
        self.messages, self.ids = set(), set()
        messages = {tag: self._what_remains(it) for tag, it in history.messages.items()}
        self.remaining = replace(history, messages=messages)
        self.stops = [
            stop
            for stop in history.stops
            if stop.told_by and self._is_lost(stop.told_by, stop.asked, stop.answered)
        ]
        self.counts.update(stop.name for stop in self.stops if not self._came_too_late(stop))
        for ticket, times in history.tickets.items():
            if self._is_lost(("TicketChanged", ticket), *times):
                self.ids.add(ticket)
                self.counts["ticket"] += 1

    def explain(self, refusal):
        return refusal.code in _NOT_THERE and not self.ids.isdisjoint(refusal.ids)

    def _came_too_late(self, stop):
        """A reply has no event if its follow-up had already been claimed or cancelled."""
        type, id = stop.told_by
        ends = (it for it in self._events[id] if it.type in ("SendStarted", "MessageCancelled"))
        return type == "MessageCancelled" and any(it.at <= stop.answered for it in ends)

    def _was_at_risk(self, answered):
        return answered is not None and any(a <= answered <= b for a, b in self._at_risk)

    def _is_lost(self, told_by, asked, answered):
        events = self._events[told_by[1]]
        return self._was_at_risk(answered) and not tells_of(events, told_by, asked, answered)

    def _what_remains(self, message):
        wordings, cancel = list(message.wordings), message.cancel
        for version, wording in enumerate(wordings):
            is_on_topic = text_of(message.tag, version) in self._texts
            if wording.verdict == "yes" and not is_on_topic and self._was_at_risk(wording.answered):
                wordings[version] = replace(wording, verdict="maybe")
                self.counts["edit" if version else "message"] += 1
                if not version:
                    self.messages.add(message.tag)
                    self.ids.add(message.id)
        times = (message.cancel_asked, message.cancel_answered)
        if cancel == "yes" and self._is_lost(("MessageCancelled", message.id), *times):
            cancel = "maybe"
            self.counts["cancel"] += 1
        return replace(message, wordings=wordings, cancel=cancel)
