"""A history, indexed by message and by account."""

import math
from collections import defaultdict
from dataclasses import dataclass

from tests.chaos.history import read_text

_ENDS_A_CLAIM = {"MessageSent", "SendFailed", "SendUnconfirmed", "SendAborted"}


@dataclass
class Claim:
    """From a SendStarted event to the event that told its outcome."""

    id: str
    tag: str
    began: float
    ended: float = math.inf


class Evidence:
    def __init__(self, history):
        self.history = history
        self.records = _grouped(history.records, lambda record: record.tag)
        self.events = _grouped(history.events, lambda event: event.id)
        self.posts = _grouped(history.posts, lambda post: read_text(post.text)[0])
        self.stops = _grouped(history.stops, lambda stop: stop.account)
        notes = (tag for tag, message in history.messages.items() if message.type == "note")
        self.notes_on = _grouped(notes, lambda tag: history.messages[tag].ticket)
        calls = sorted(history.calls, key=lambda call: call.began)
        self.calls = _grouped(calls, tag_of)
        self.calls_on = _grouped(calls, lambda call: call.account)
        claims = sorted(self._claims(), key=lambda claim: claim.began)
        self.claims = _grouped(claims, lambda claim: claim.tag)
        # A note is claimed too, but takes no turn in its account's queue.
        queued = (claim for claim in claims if history.messages[claim.tag].type != "note")
        self.claims_on = _grouped(queued, lambda claim: history.messages[claim.tag].account)

    def _claims(self):
        for record in self.history.records:
            claim = None
            for event in self.events[record.id]:
                if event.type == "SendStarted":
                    yield (claim := Claim(record.id, record.tag, event.at))
                elif event.type in _ENDS_A_CLAIM and claim:
                    claim.ended = event.at
                    claim = None

    def claim_of(self, call):
        claims = self.claims[tag_of(call)] if call.text else self.claims_on[call.account]
        return next((claim for claim in reversed(claims) if claim.began <= call.began), None)

    def timeout_of(self, call):
        claim = self.claim_of(call)
        return claim.began + self.history.send_timeout if claim else math.inf

    def landed_late(self, call):
        """Whether the gateway was still at it when its whole timeout had passed."""
        return call.ended > self.timeout_of(call) and call.ended > self.claim_of(call).ended

    def may_be_cancelled_in_bulk(self, message):
        return any(
            stop.cancels
            and in_scope(stop, message)
            and (
                stop.covers_later_messages
                or message.wordings[0].asked <= (stop.answered or math.inf)
            )
            for stop in self.stops[message.account]
        )

    def faults_during(self, began, ended):
        return [
            fault
            for fault in self.history.faults
            if fault.began <= ended and began <= (fault.ended or math.inf)
        ]


def tag_of(call):
    return read_text(call.text)[0] if call.text else None


def in_scope(stop, message):
    return all(getattr(message, name) == value for name, value in stop.scope.items())


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
