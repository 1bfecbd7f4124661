"""The checker passes a clean history, and reports each violation that is planted in it."""

import subprocess
import sys

import pytest

from tests.chaos import checker
from tests.chaos.checker import check
from tests.chaos.history import (
    Account,
    Call,
    Event,
    Fault,
    Frame,
    History,
    Message,
    Post,
    Record,
    Room,
    Stop,
    Wording,
)


class Sample:
    """One account with a least gap of 1 s, and a timeout of 4 s. Each id is its message's tag."""

    def __init__(self):
        self.history = History(send_timeout=4, accounts={"a": Account(1)}, rooms={"a": Room()})
        self.room = self.history.rooms["a"]
        self.accept("job", due=10)
        self.send("job", 10)
        edited = self.accept("chat", due=15, type="chat", ticket="t")
        edited.wordings.append(Wording(5, 20, 6, "yes"))
        self.send("chat", 20, version=1)
        self.history.posts.append(Post("*Ana*:\nchat v1", 20.2))
        self.accept("note", due=25, type="note", ticket="t")
        self.end("note", "sent", "MessageSent", 25)
        self.history.posts.append(Post("note v0", 25))
        self.accept("cancelled", due=30).cancel = "yes"
        self.end("cancelled", "cancelled", "MessageCancelled", 28)
        self.accept("offer", due=40, kind="marketing")
        self.send("offer", 40)
        self.accept("reply", due=42, has_priority=True)
        self.send("reply", 42)

    def accept(self, tag, due, type="job", **fields):
        message = Message(tag, "a", type, [Wording(0, due, 1, "yes")], number=tag, **fields)
        self.history.messages[tag] = message
        return message

    def call(self, tag, at, *, version=0, lasts=0.1, **fields):
        fields = {"gateway_id": f"g-{tag}", **fields}
        self.history.calls.append(call := Call("a", f"{tag} v{version}", at, at + lasts, **fields))
        return call

    def claim(self, tag, at):
        self.history.events.append(Event("SendStarted", tag, at))

    def end(self, tag, status, event, at, **fields):
        self.history.events.append(Event(event, tag, at))
        self.history.records.append(Record(tag, tag, status, **fields))
        self.room.latest += 1
        self.room.frames.append(Frame(self.room.latest, tag, status))

    def send(self, tag, at, version=0):
        self.claim(tag, at)
        self.call(tag, at + 0.05, version=version)
        self.end(tag, "sent", "MessageSent", at + 0.2, gateway_id=f"g-{tag}")

    def doubt(self, at=60):
        self.accept("doubt", due=at)
        self.claim("doubt", at)
        self.end("doubt", "failed", "SendUnconfirmed", at + 5, unconfirmed=True)

    def stop(self, answered, scope=None, **fields):
        self.history.stops.append(Stop("stop", "a", scope or {}, answered - 1, answered, **fields))

    def message(self, tag):
        return self.history.messages[tag]

    def record(self, tag):
        return next(record for record in self.history.records if record.tag == tag)

    def call_of(self, tag):
        return next(call for call in self.history.calls if call.text.startswith(tag))


PLANTED = []


def planted(violation):
    return lambda plant: PLANTED.append(pytest.param(plant, violation, id=plant.__name__))


@planted(checker.LOST)
def an_accepted_message_is_not_listed(sample):
    sample.accept("gone", due=50)


@planted(checker.LOST)
def a_message_still_waits(sample):
    sample.accept("stuck", due=50)
    sample.history.records.append(Record("stuck", "stuck", "pending", due=50))


@planted(checker.LOST)
def a_command_is_never_answered(sample):
    sample.accept("ignored", due=50).wordings[0].verdict = "unanswered"


@planted(checker.LOST)
def a_sent_message_never_reached_the_gateway(sample):
    sample.history.calls.remove(sample.call_of("job"))


@planted(checker.LOST)
def a_sent_note_is_not_on_its_ticket(sample):
    sample.history.posts.pop()


@planted(checker.LOST)
def a_message_is_cancelled_for_no_reason(sample):
    sample.message("cancelled").cancel = None


@planted(checker.LOST)
def a_message_fails_untried(sample):
    sample.accept("dropped", due=50)
    sample.end("dropped", "failed", "SendFailed", 50)


@planted(checker.LOST)
def no_event_tells_of_an_ending(sample):
    sample.history.events = [it for it in sample.history.events if it.id != "cancelled"]


@planted(checker.LOST)
def a_series_stops_short(sample):
    sample.message("job").repeats = 50


@planted(checker.TWICE)
def a_message_arrives_again(sample):
    sample.call("job", 50)


@planted(checker.TWICE)
def a_note_is_posted_again(sample):
    sample.history.posts.append(Post("note v0", 26))


@planted(checker.TWICE)
def a_repeated_request_makes_a_second_message(sample):
    sample.history.records.append(sample.record("cancelled"))


@planted(checker.EARLY)
def a_job_leaves_a_millisecond_early(sample):
    sample.message("job").wordings[0].due = 10.051


@planted(checker.EARLY)
def a_chat_leaves_before_its_edited_time(sample):
    sample.message("chat").wordings[1].due = 21


@planted(checker.EARLY)
def a_note_is_posted_early(sample):
    sample.history.posts[-1].at = 24


@planted(checker.SHORT_GAP)
def a_gap_is_counted_from_the_start_of_a_slow_call(sample):
    sample.call_of("offer").ended = 41.06


@planted(checker.SHORT_GAP)
def a_refused_call_is_followed_at_once(sample):
    sample.call("job", 9.5, received=False, gateway_id=None)


@planted(checker.SHORT_GAP)
def a_call_is_given_up_before_its_timeout(sample):
    sample.call_of("offer").ended = 50


@planted(checker.AFTER_CANCEL)
def a_cancelled_message_leaves(sample):
    sample.call("cancelled", 30)


@planted(checker.AFTER_CANCEL)
def a_job_is_claimed_after_a_clear(sample):
    sample.stop(41, {"type": "job"}, cancels=True)


@planted(checker.AFTER_CANCEL)
def later_marketing_ignores_an_opt_out(sample):
    scope = {"number": "offer", "marketing": True}
    sample.stop(0.5, scope, cancels=True, covers_later_messages=True)


@planted(checker.AFTER_CANCEL)
def a_note_is_posted_on_a_resolved_ticket(sample):
    sample.stop(22, {"ticket": "t"}, cancels=True)


@planted(checker.AFTER_CANCEL)
def an_expired_job_is_claimed(sample):
    sample.message("job").expires = 9


@planted(checker.WHILE_HELD)
def a_job_is_claimed_during_a_pause(sample):
    sample.stop(9, until=11)


@planted(checker.WHILE_HELD)
def a_second_call_passes_for_one_under_way(sample):
    next(event for event in sample.history.events if event.id == "reply").at = 40
    sample.stop(40.01)


@planted(checker.WHILE_HELD)
def a_cap_is_passed(sample):
    sample.history.accounts["a"].cap = 1
    sample.message("job").kind = "due_notice"


@planted(checker.OLD_TEXT)
def an_edit_is_ignored(sample):
    sample.call_of("chat").text = "*Ana*:\nchat v0"


@planted(checker.FRAME_MISSING)
def a_seq_is_skipped(sample):
    sample.room.frames.append(Frame(sample.room.latest + 2))


@planted(checker.FRAME_MISSING)
def the_last_frame_never_comes(sample):
    sample.room.latest += 1


@planted(checker.FRAME_MISSING)
def no_frame_tells_of_an_ending(sample):
    sample.room.frames[0].status = "processing"


@planted(checker.FRAME_REPEATED)
def a_frame_comes_again(sample):
    sample.room.frames.append(sample.room.frames[2])


@planted(checker.MISREPORTED)
def a_refused_message_is_stored(sample):
    sample.message("cancelled").wordings[0].verdict = "no"


@planted(checker.MISREPORTED)
def a_delivered_message_reads_as_safe_to_send_again(sample):
    sample.accept("denied", due=50)
    sample.claim("denied", 50)
    sample.call("denied", 50)
    sample.end("denied", "failed", "SendFailed", 51)


@planted(checker.MISREPORTED)
def another_message_is_taken_for_proof(sample):
    sample.record("job").gateway_id = "g-offer"


@planted(checker.MISREPORTED)
def a_message_goes_to_another_number(sample):
    sample.call_of("job").number = "a stranger"


@planted(checker.MISREPORTED)
def a_receipt_lands_on_the_wrong_message(sample):
    sample.record("cancelled").delivered = True


@planted(checker.OUT_OF_LANE)
def marketing_goes_before_a_reply_that_is_due(sample):
    sample.message("reply").wordings[0].due = 39


@planted(checker.NEEDLESS_DOUBT)
def proof_in_the_history_is_missed(sample):
    sample.doubt()
    sample.call("doubt", 60, fault="reset", in_history=True)


@planted(checker.NEEDLESS_DOUBT)
def a_living_sender_leaves_a_claim_without_a_call(sample):
    sample.doubt()
    sample.history.faults.append(Fault("kill whatsapp-sender", "whatsapp-sender", 50, 55))


@planted(checker.SURPRISE)
def a_command_is_dead_lettered(sample):
    sample.history.surprises.append("dead letter")


def test_a_clean_history_has_no_violation_and_needs_no_allowance():
    found = check(Sample().history)
    assert (found.violations, +found.allowances, found.unconfirmed) == ({}, {}, {})


@pytest.mark.parametrize(("plant", "violation"), PLANTED)
def test_a_planted_violation_is_reported_and_no_other(plant, violation):
    plant(sample := Sample())
    assert list(check(sample.history).violations) == [violation]


def test_each_kind_of_violation_has_been_planted():
    assert {case.values[1] for case in PLANTED} == set(checker.VIOLATIONS)


def test_a_call_claimed_before_a_pause_is_allowed_and_counted():
    (sample := Sample()).stop(10.01, until=15)
    found = check(sample.history)
    assert (found.violations, +found.allowances) == ({}, {checker.UNDER_WAY: 1})


def test_a_call_that_lands_after_it_was_given_up_is_allowed_and_counted():
    (sample := Sample()).doubt(at=60)
    sample.call("doubt", 60, lasts=6.5, fault="slow")
    sample.accept("next", due=60)
    sample.send("next", 66)
    found = check(sample.history)
    assert (found.violations, +found.allowances) == ({}, {checker.LANDED_LATE: 1})


@pytest.mark.parametrize("lasts", [6.5, 100])
def test_a_cut_connection_excuses_no_call_within_the_timeout(lasts):
    (sample := Sample()).doubt(at=60)
    sample.history.send_timeout = 90
    sample.call("doubt", 60, lasts=lasts, fault="slow")
    sample.history.faults.append(Fault("close the gateway's port", "gateway's port", 62, 63))
    sample.accept("next", due=60)
    sample.send("next", 66)
    assert checker.SHORT_GAP in check(sample.history).violations


def test_a_late_call_excuses_no_gap_between_its_neighbours():
    (sample := Sample()).doubt(at=60)
    sample.call("doubt", 66.2, fault="slow")
    for tag, at in (("next", 66), ("last", 66.5)):
        sample.accept(tag, due=60)
        sample.send(tag, at)
    assert list(check(sample.history).violations) == [checker.SHORT_GAP]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (None, "no call reached the gateway, because its sender was killed"),
        ({"fault": "database_error"}, "the gateway sent it and kept no row"),
        (
            {"fault": "hang", "received": False, "gateway_id": None},
            "the gateway hung without sending",
        ),
    ],
)
def test_an_unconfirmed_message_is_explained_by_its_cause(call, cause):
    (sample := Sample()).doubt()
    if call:
        sample.call("doubt", 60, **call)
    else:
        sample.history.faults.append(Fault("kill whatsapp-sender", "whatsapp-sender", 60.01, 63))
    found = check(sample.history)
    assert (found.violations, found.unconfirmed) == ({}, {cause: 1})


def test_a_call_that_the_gateway_never_read_is_not_put_down_to_a_note():
    (sample := Sample()).doubt(at=24.9)
    sample.history.calls.append(Call("a", None, 25.1, 29, received=False))
    sample.history.faults.append(Fault("take the gateway down", "gateway", 24, 30))
    found = check(sample.history)
    cause = "the gateway was down, and took the call without reading it"
    assert (found.violations, found.unconfirmed) == ({}, {cause: 1})


def test_the_checker_imports_nothing_of_recado(pytestconfig):
    script = "import sys, tests.chaos.checker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert b"tests.chaos.evidence" in modules
    assert b"recado" not in modules
