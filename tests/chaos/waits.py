"""The spans of time in which each message was waiting to be claimed."""

from collections import defaultdict
from dataclasses import dataclass, replace

from tests.chaos.evidence import ROUNDING, Claim
from tests.chaos.history import Message, read_text

# The wait after the third refusal in a row for one contact's rate.
PAIR_LIMIT_SECONDS = 16
_ENDS_A_WAIT = {
    "SendStarted",
    "MessageSent",
    "MessageCancelled",
    "MessageEdited",
    "MessageDeferred",
    "MessageRescheduled",
}


@dataclass(frozen=True)
class Wait:
    message: Message
    # From here it was certainly stored, and past any backoff.
    since: float
    due: float
    # It has failed, or has stepped aside for an earlier message to its contact that has.
    is_retry: bool = False
    from_backlog: bool = False
    ended: float = 0
    claim: Claim | None = None

    @property
    def ready(self):
        return max(self.since, self.due)


def waits_by_account(seen):
    """A wait that never ended is left out, since its message is reported as lost."""
    waits = defaultdict(list)
    for tag, message in seen.history.messages.items():
        for record in seen.records[tag]:
            waits[message.account] += _waits_of(seen, message, record)
    return waits


def _waits_of(seen, message, record):
    events = seen.events[record.id]
    claims = (claim for claim in seen.claims[message.tag] if claim.id == record.id)
    wait, is_open = None, False
    for event in events:
        claim = next(claims, None) if event.type == "SendStarted" else None
        if is_open and event.type in _ENDS_A_WAIT:
            yield replace(wait, ended=claim.began if claim else event.at, claim=claim)
            is_open = False
        if following := _wait_after(seen, message, record, event, wait):
            wait, is_open = following, True


def _wait_after(seen, message, record, event, wait):
    if event.reason == "previous":
        return None
    if event.type == "MessageRescheduled" or (event.type == "MessageScheduled" and message.after):
        # recado's word for the time is taken only as far as the sequence allows.
        due = min(event.until, event.at + message.after[1])
        first = seen.events[record.id][0]
        return Wait(message, event.at, due, from_backlog=first.from_backlog)
    if event.type == "MessageScheduled":
        return _first_wait(message, record, event)
    if wait is None:
        return None
    if event.type == "MessageEdited":
        wording = message.wordings[read_text(event.text)[1]]
        due = wording.due
        # One that passed while the edit was on its way stands if the edit was a command.
        had_passed = due < wording.asked or (event.until or due) > due + ROUNDING
        if message.type == "job" and had_passed:
            # A time that has passed moves it no further ahead than it was.
            due = max(due, min(wait.due, event.at))
        from_backlog = wait.from_backlog or event.from_backlog
        # An edit to a later time also ends a backoff.
        is_retry = wait.is_retry and wait.since >= due
        since = max(event.at, wait.since if is_retry else 0)
        return Wait(message, since, due, is_retry, from_backlog)
    if event.type == "SendAborted":
        return replace(wait, since=event.at)
    if event.type in ("SendFailed", "MessageDeferred") and event.until:
        # recado's word for the time is taken only as far as its settings allow.
        is_on_cloud = seen.history.accounts[message.account].per_second is not None
        longest = PAIR_LIMIT_SECONDS if is_on_cloud else seen.history.longest_backoff
        since = min(event.until, event.at + longest + 0.001)
        return replace(wait, since=since, is_retry=True)
    return None


def _first_wait(message, record, event):
    asked_for = message.wordings[0]
    if message.repeats and record.id != message.id:
        return Wait(message, event.at, max(message.repeats, event.until))
    # A campaign's rows are stored before it is accepted.
    stored = (asked_for.answered or event.at) if message.campaign else event.at
    # A time that has passed means now, which recado reads at some point before it stores it.
    due = max(asked_for.due, min(event.until, event.at))
    return Wait(message, stored, due, from_backlog=event.from_backlog)
