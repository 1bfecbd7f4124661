"""A history, indexed by message and by account."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from tests.chaos.history import Call, Event, read_text

# Times cross JSON as whole microseconds, and a float holds today's to a quarter of one.
ROUNDING = 2e-6
_ENDS_A_CLAIM = {"MessageSent", "SendFailed", "SendUnconfirmed", "SendAborted"}


@dataclass
class Claim:
    """From a SendStarted event to the event that told its outcome."""

    id: str
    tag: str
    began: float
    ended: float = math.inf
    # A rollback lost it, and recado found its call in the gateway's history.
    was_lost: bool = False
    # The event that ended it, and any later news of its call.
    outcomes: list[Event] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


class Evidence:
    def __init__(self, history):
        self.history = history
        self.records = grouped(history.records, lambda record: record.tag)
        self.events = grouped(history.events, lambda event: event.id)
        self.changes = grouped(history.changes, lambda event: event.id)
        self.rollbacks = [fault.rollback for fault in history.faults if fault.rollback]
        self.posts = grouped(history.posts, lambda post: read_text(post.text)[0])
        self.stops = grouped(history.stops, lambda stop: stop.account)
        notes = (tag for tag, message in history.messages.items() if message.type == "note")
        self.notes_on = grouped(notes, lambda tag: history.messages[tag].ticket)
        calls = sorted(history.calls, key=lambda call: call.began)
        self.calls = grouped(calls, tag_of)
        self.calls_on = grouped(calls, lambda call: call.account)
        # The claims of one transaction have the same time, and the topic has their order.
        places = {(it.id, it.at): place for place, it in enumerate(history.events)}
        claims = sorted(self._claims(), key=lambda it: (it.began, places.get((it.id, it.began), 0)))
        self.claims = grouped(claims, lambda claim: claim.tag)
        # A note is claimed too, but takes no turn in its account's queue.
        queued = (claim for claim in claims if history.messages[claim.tag].type != "note")
        self.claims_on = grouped(queued, lambda claim: history.messages[claim.tag].account)
        self._claims_to = grouped(claims, lambda claim: history.messages[claim.tag].number)
        for call in calls:
            if claim := self.claim_of(call):
                claim.calls.append(call)

    def _claims(self):
        for record in self.history.records:
            claim = None
            for event in self.events[record.id]:
                if event.type == "SendStarted":
                    yield (claim := self._claim(record, event))
                elif event.type in _ENDS_A_CLAIM and claim:
                    claim.ended = min(claim.ended, event.at)
                    claim.outcomes.append(event)

    def _claim(self, record, event):
        if event.claimed_at is None:
            return Claim(record.id, record.tag, event.at)
        # The gateway's history has only whole seconds, so the call itself tells the time better.
        made = [call.began for call in self.calls[record.tag] if call.began <= event.at]
        return Claim(record.id, record.tag, made[-1] if made else event.claimed_at, was_lost=True)

    def claim_of(self, call):
        if not call.text and self.history.accounts[call.account].several_calls:
            return None
        claims = self.claims[tag_of(call)] if call.text else self.claims_on[call.account]
        return next((claim for claim in reversed(claims) if claim.began <= call.began), None)

    def over_at(self, claim):
        """When it had its outcome and its call could no longer land, or else went stale."""
        may_land = [it.until or 0 for it in claim.outcomes if it.type == "SendUnconfirmed"]
        return min(max([claim.ended, *may_land]), claim.began + self.history.stale_claim)

    def contact_busy(self, message):
        """Among several calls in flight, the spans in which its contact had one."""
        if message.type == "note" or not self.history.accounts[message.account].several_calls:
            return []
        return [
            (it.began, max(it.ended, self.over_at(it))) for it in self._claims_to[message.number]
        ]

    def timeout_of(self, call):
        claim = self.claim_of(call)
        return claim.began + self.history.send_timeout if claim else math.inf

    def landed_late(self, call):
        """Whether the gateway was still at it when its whole timeout had passed."""
        return call.ended > self.timeout_of(call) and call.ended > self.claim_of(call).ended

    def bulk_cancels_of(self, message):
        """Those that may have covered it."""
        return [
            stop
            for stop in self.stops[message.account]
            if stop.cancels
            and in_scope(stop, message)
            and (
                stop.covers_later_messages
                or message.wordings[0].asked <= (stop.answered or math.inf)
            )
        ]

    def holds(self, account, reason):
        """When each of the account's holds for this reason began and ended, by its events."""
        spans = []
        for event in self.changes[account]:
            if event.reason == reason and event.type == "QueuePaused":
                spans.append((event.at, math.inf))
            elif event.reason == reason and event.type == "QueueResumed":
                spans = [(began, min(ended, event.at)) for began, ended in spans]
        return spans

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


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
