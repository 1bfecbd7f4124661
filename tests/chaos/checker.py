"""Judges a history against the promises. It knows nothing of recado's code or its database."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import pairwise

from tests.chaos.causes import causeless_failures, causeless_holds, ends_unsent, has_cause_to_cancel
from tests.chaos.evidence import ROUNDING, Evidence, grouped, in_scope, tag_of
from tests.chaos.hearing import skipped, undelivered, wrong_deliveries, wrong_pages
from tests.chaos.history import read_text
from tests.chaos.lateness import ROLLBACK_SECONDS, late_messages, slow_recoveries
from tests.chaos.losses import LAST_MOMENTS_SECONDS, Losses
from tests.chaos.order import overtakings
from tests.chaos.rate import excesses
from tests.chaos.unconfirmed import explain
from tests.chaos.waits import waits_by_account

VIOLATIONS = (
    LOST := "lost",
    TWICE := "sent twice",
    EARLY := "early",
    SHORT_GAP := "gap too short",
    TOO_FAST := "over the rate",
    AFTER_CANCEL := "sent after a cancel",
    WHILE_HELD := "sent while held",
    OLD_TEXT := "old text after an edit",
    FRAME_MISSING := "frames missing",
    FRAME_REPEATED := "frames repeated",
    UNDELIVERED := "events not delivered",
    WRONG_DELIVERY := "wrong deliveries",
    SKIPPED := "skipped by the feed",
    WRONG_PAGE := "wrong in the feed",
    WRONG_REFERENCE := "wrong reference",
    MISREPORTED := "misreported",
    OUT_OF_LANE := "out of lane",
    OUT_OF_ORDER := "out of order",
    LATE := "late",
    SLOW_RECOVERY := "slow to recover",
    NEEDLESS_HOLD := "held for no cause",
    NEEDLESS_DOUBT := "needlessly unconfirmed",
    SURPRISE := "outside the contract",
)
ALLOWANCES = (
    UNDER_WAY := "a call already under way at a pause, a bulk cancel or an expiry",
    LANDED_LATE := "a call that landed after its timeout",
)
_EVENTS_OF = {
    "sent": {"MessageSent"},
    "cancelled": {"MessageCancelled"},
    "failed": {"SendFailed", "SendUnconfirmed"},
}
# A series' next day is still ahead when a run ends.
FAR_AHEAD = 3600


class Findings:
    def __init__(self):
        self.violations = defaultdict(list)
        self.allowances = Counter()
        self.unconfirmed = Counter()
        # What was acknowledged just before a rollback, and had not reached Kafka.
        self.losses = Counter()

    def add(self, violation, detail):
        self.violations[violation].append(detail)

    def add_all(self, violation, details):
        for detail in details:
            self.add(violation, detail)


def check(history):
    losses, found = Losses(history), Findings()
    seen, found.losses = Evidence(losses.remaining), losses.counts
    waits = waits_by_account(seen)
    for message in seen.history.messages.values():
        _check_fate(seen, found, message, losses)
        _check_deliveries(seen, found, message)
        _check_reference(seen, found, message)
        if message.tag not in losses.messages:
            _check_reports(seen, found, message)
            _check_sequence(seen, found, message)
            _check_guard(seen, found, message)
        found.add_all(LOST, causeless_failures(seen, message))
    for name, account in history.accounts.items():
        _check_pace(seen, found, name, account)
        _check_cap(seen, found, name, account, losses)
        _check_lanes(seen, found, name)
        found.add_all(OUT_OF_ORDER, overtakings(seen, name, waits[name]))
        found.add_all(LATE, late_messages(seen, name, waits[name]))
        found.add_all(NEEDLESS_HOLD, causeless_holds(seen, name))
    for stop in history.stops:
        if stop not in losses.stops:
            _check_stop(seen, found, stop)
    _check_rooms(seen, found)
    _check_hosts(history, found)
    found.add_all(SLOW_RECOVERY, slow_recoveries(seen))
    found.add_all(SURPRISE, history.surprises)
    found.add_all(SURPRISE, (it.detail for it in history.refusals if not losses.explain(it)))
    return found


def _deliveries(seen, message):
    """The time and version of each copy that reached its reader."""
    if message.type == "note":
        return [(post.at, read_text(post.text)[1]) for post in seen.posts[message.tag]]
    calls = seen.calls[message.tag]
    return [(call.began, read_text(call.text)[1]) for call in calls if call.received]


def _check_fate(seen, found, message, losses):
    """What was accepted ended once, for a reason, and an event said so."""
    tag, records = message.tag, seen.records[message.tag]
    verdicts = [wording.verdict for wording in message.wordings]
    if "unanswered" in (*verdicts, message.cancel):
        found.add(LOST, f"{tag}: a request or command about it was never answered")
    elif verdicts[0] == "yes" and not records:
        found.add(LOST, f"{tag} was accepted and is not listed")
    elif verdicts[0] == "no" and records:
        found.add(MISREPORTED, f"{tag} was refused and is listed")
    if len(records) > (2 if message.repeats else 1):
        found.add(TWICE, f"{tag} was stored {len(records)} times")
    series_ended = message.repeats and [record.status for record in records] == ["sent"]
    if series_ended and not seen.bulk_cancels_of(message):
        found.add(LOST, f"{tag}: its series has no second message")

    for record in records:
        if record.status not in _EVENTS_OF:
            if not (message.repeats and (record.due or 0) > message.repeats + FAR_AHEAD):
                found.add(LOST, f"{tag} is still {record.status}")
        elif not _EVENTS_OF[record.status] & {event.type for event in seen.events[record.id]}:
            found.add(LOST, f"{tag} is {record.status}, and no event said so")
        elif record.status == "cancelled" and (
            cancel := _causeless_cancel(seen, message, record, losses)
        ):
            found.add(LOST, f"{tag} was cancelled as {cancel.reason}, with no such cause by then")
        elif record.status == "failed" and all(it.id != record.id for it in seen.claims[tag]):
            found.add(LOST, f"{tag} failed without a try")
        elif record.status == "failed" and record.unconfirmed:
            cause, is_excused = explain(seen, message, record)
            found.unconfirmed[cause] += 1
            if not is_excused:
                found.add(NEEDLESS_DOUBT, f"{tag}: {cause}")


def _causeless_cancel(seen, message, record, losses):
    cancel = next(it for it in seen.events[record.id] if it.type == "MessageCancelled")
    lost_its_ticket = cancel.reason == "ticket_deleted" and message.ticket in losses.ids
    return None if lost_its_ticket or has_cause_to_cancel(seen, message, cancel) else cancel


def _check_deliveries(seen, found, message):
    tag, deliveries = message.tag, _deliveries(seen, message)
    most = 2 if message.repeats and len(seen.records[tag]) > 1 else 1
    if len(deliveries) > most or len(seen.posts[tag]) > most:
        found.add(TWICE, f"{tag} arrived {max(len(deliveries), len(seen.posts[tag]))} times")
    if deliveries and message.cancel == "yes":
        found.add(AFTER_CANCEL, f"{tag} was cancelled")
    edits = [n for n, wording in enumerate(message.wordings) if wording.verdict == "yes"]
    for copy, (at, version) in enumerate(deliveries):
        wording = message.wordings[version]
        due = message.repeats if copy and message.repeats else wording.due
        if at < due - ROUNDING:
            found.add(EARLY, f"{tag} left {due - at:.6f} s before its time")
        if version < max(edits, default=0):
            found.add(OLD_TEXT, f"{tag} left as version {version}, not {max(edits)}")
        if wording.verdict == "no":
            found.add(MISREPORTED, f"{tag} left as version {version}, which was refused")
    for call in seen.calls[tag]:
        if call.account != message.account or call.number not in (None, message.number):
            found.add(MISREPORTED, f"{tag} went through another account or to another number")
        if call.received and call.has_file != message.has_file:
            found.add(MISREPORTED, f"{tag} left with another file than its own")
        if message.expires and call.began > message.expires:
            claim = seen.claim_of(call)
            if claim and claim.began <= message.expires:
                found.allowances[UNDER_WAY] += 1
            else:
                found.add(AFTER_CANCEL, f"{tag} had expired")


def _check_sequence(seen, found, message):
    if message.after is None:
        return
    previous, seconds = message.after
    for call in seen.calls[message.tag]:
        taken = [it.began for it in seen.calls[previous] if it.gateway_id and it.began < call.began]
        if not taken:
            found.add(AFTER_CANCEL, f"{message.tag} left, and {previous} had not")
        elif call.began < taken[0] + seconds - ROUNDING:
            found.add(EARLY, f"{message.tag} left {call.began - taken[0]:.3f} s after {previous}")


def _check_guard(seen, found, message):
    if message.taken_again is None:
        return
    events = [it for record in seen.records[message.tag] for it in seen.events[record.id]]
    causes = [it.at for it in events if ends_unsent(it)]
    causes += [stop.asked for stop in seen.bulk_cancels_of(message)]
    if message.taken_again < min(causes, default=math.inf):
        found.add(TWICE, f"{message.tag} would have been accepted again")


def _check_reports(seen, found, message):
    """What its author is shown agrees with what the gateway and the ticket got."""
    tag, records, calls = message.tag, seen.records[message.tag], seen.calls[message.tag]
    sent = [record for record in records if record.status == "sent"]
    taken = {call.gateway_id: call for call in calls if call.gateway_id}
    if message.type != "note" and len(taken) < len(sent):
        found.add(LOST, f"{tag} reads sent, and the gateway never took it")
    elif any(record.gateway_id not in (None, *taken) for record in sent):
        found.add(MISREPORTED, f"{tag} has another message's gateway id")
    if message.type != "job" and len(seen.posts[tag]) < len(sent):
        found.add(LOST, f"{tag} reads sent, and is not on its ticket")
    deliveries = len(_deliveries(seen, message))
    admitted = sum(record.status == "sent" or record.unconfirmed for record in records)
    if deliveries and not admitted and message.cancel != "yes":
        found.add(MISREPORTED, f"{tag} arrived, and reads as certainly not sent")
    if calls and seen.claims[tag] and not seen.claim_of(calls[-1]):
        found.add(MISREPORTED, f"{tag} left before its claim")
    if sum(record.delivered for record in records) > deliveries:
        found.add(MISREPORTED, f"{tag} has a receipt, and never arrived")


def _check_reference(seen, found, message):
    tag = message.tag
    events = [event for record in seen.records[tag] for event in seen.events[record.id]]
    for it in (*events, *seen.posts[tag]):
        if it.reference != message.reference:
            found.add(WRONG_REFERENCE, f"{tag} has the reference {message.reference!r}: {it}")


def _check_hosts(history, found):
    for endpoint in history.endpoints:
        missing = undelivered(history, endpoint)
        found.add_all(UNDELIVERED, (f"{endpoint} never took {it}" for it in missing))
        found.add_all(WRONG_DELIVERY, wrong_deliveries(history, endpoint))
    for feed in history.feeds:
        found.add_all(SKIPPED, (f"{feed} never gave {it}" for it in skipped(history, feed)))
        found.add_all(WRONG_PAGE, wrong_pages(history, feed))


def _check_pace(seen, found, name, account):
    calls = seen.calls_on[name]
    if account.per_second:
        found.add_all(TOO_FAST, excesses(seen, name, account.per_second))
    if not account.several_calls:
        _check_gaps(seen, found, name, calls, account.least_gap)
        return
    for number, its in grouped(calls, lambda call: call.number).items():
        if number is not None:
            _check_gaps(seen, found, name, its, 0)


def _check_gaps(seen, found, account, calls, least):
    on_time = []
    for index, call in enumerate(calls):
        if not seen.landed_late(call):
            on_time.append(call)
            continue
        for later in calls[index + 1 : index + 2]:
            if later.began < seen.timeout_of(call):
                found.add(
                    SHORT_GAP, f"{account}: {tag_of(later)} began within {tag_of(call)}'s timeout"
                )
        too_close = [
            later.began - earlier.ended < least - ROUNDING
            for earlier, later in pairwise(calls[max(index - 1, 0) : index + 2])
        ]
        found.allowances[LANDED_LATE] += any(too_close)
    for earlier, later in pairwise(on_time):
        if (gap := later.began - earlier.ended) < least - ROUNDING:
            pair = f"{tag_of(earlier)} and {tag_of(later)}"
            found.add(SHORT_GAP, f"{account}: {gap:.6f} s between {pair}, not {least}")


def _check_stop(seen, found, stop):
    if stop.answered is None:
        found.add(LOST, f"{stop.account}: a {stop.name} was never answered")
        return
    violation = AFTER_CANCEL if stop.cancels else WHILE_HELD
    messages, until = seen.history.messages, stop.until or math.inf

    def covers(tag):
        message = messages[tag]
        was_accepted = (message.wordings[0].answered or math.inf) <= stop.asked
        return in_scope(stop, message) and (was_accepted or stop.covers_later_messages)

    calls, is_first = seen.calls_on[stop.account], True
    for call in calls[bisect_right(calls, stop.answered, key=lambda call: call.began) :]:
        if call.began >= until:
            break
        if call.text and covers(tag_of(call)):
            claim = seen.claim_of(call)
            was_claimed = claim is not None and claim.began <= stop.answered
            if was_claimed and seen.landed_late(call):
                found.allowances[LANDED_LATE] += 1
            elif was_claimed and (is_first or seen.history.accounts[stop.account].several_calls):
                found.allowances[UNDER_WAY] += 1
            else:
                delay = call.began - stop.answered
                found.add(violation, f"{tag_of(call)} left {delay:.3f} s after a {stop.name}")
        is_first = is_first and seen.landed_late(call)
    if "ticket" in stop.scope:
        for tag in seen.notes_on[stop.scope["ticket"]]:
            if covers(tag) and any(post.at > stop.answered for post in seen.posts[tag]):
                found.add(violation, f"{tag} was posted after a {stop.name}")


def _check_cap(seen, found, name, account, losses):
    if account.cap is None:
        return
    sent = sum(
        call.received
        and call.began < (account.cap_until or math.inf)
        and seen.history.messages[tag_of(call)].capped
        and tag_of(call) not in losses.messages
        for call in seen.calls_on[name]
    )
    if sent > account.cap:
        found.add(WHILE_HELD, f"{name} sent {sent} messages under a cap of {account.cap}")


def _check_lanes(seen, found, account):
    messages, last_by_lane = seen.history.messages, {}
    for claim in seen.claims_on[account]:
        message = messages[claim.tag]
        if message.has_priority and claim is seen.claims[claim.tag][0]:
            wording = message.wordings[0]
            for lane, other in last_by_lane.items():
                if (
                    lane > message.lane
                    and max(wording.due, wording.answered or math.inf) < other.began
                ):
                    found.add(OUT_OF_LANE, f"{other.tag} went before {claim.tag}")
        last_by_lane[message.lane] = claim


def _check_rooms(seen, found):
    told, unheard = set(), defaultdict(list)
    latest_first = seen.rollbacks[::-1]
    for name, room in seen.history.rooms.items():
        last = 0
        for frame in room.frames:
            if frame.resynced:
                last = frame.seq
                if rollback := next(
                    (it for it in latest_first if it.began <= frame.resynced), None
                ):
                    unheard[name].append((rollback.began - LAST_MOMENTS_SECONDS, frame.resynced))
                if not rollback or frame.resynced > rollback.ended + ROLLBACK_SECONDS:
                    found.add(FRAME_MISSING, f"{name} was told to resync, with no rollback")
            elif frame.seq <= last:
                found.add(FRAME_REPEATED, f"{name}: {frame.seq} came after {last}")
            elif frame.seq > last + 1:
                found.add(FRAME_MISSING, f"{name}: {frame.seq} came after {last}")
            last = max(last, frame.seq)
            told.add((name, frame.id, frame.status))
        if last < room.latest:
            found.add(FRAME_MISSING, f"{name}: nothing came after {last}, of {room.latest}")
    for record in seen.history.records:
        message = seen.history.messages[record.tag]
        # One frame stands for all the jobs of a bulk change.
        in_bulk = message.type == "job" and record.status == "cancelled" and message.cancel != "yes"
        has_own_frame = record.status in _EVENTS_OF and not in_bulk
        if has_own_frame and (message.account, record.id, record.status) not in told:
            # A resync stands for the frames from just before its rollback.
            times = [it.at for it in seen.events[record.id] if it.type in _EVENTS_OF[record.status]]
            if not any(a <= at <= b for at in times for a, b in unheard[message.account]):
                found.add(FRAME_MISSING, f"no frame said that {record.tag} is {record.status}")
