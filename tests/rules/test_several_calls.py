"""Particular histories of an account on the Cloud API, on the state machine's use cases."""

from collections import Counter
from datetime import timedelta
from itertools import permutations

import pytest

from recado.contracts.queue import QueueSettings, TextInput
from recado.contracts.scheduled import EditInput, ScheduleInput
from recado.domain.gateway import Accepted, Receipt, Refused, Throttled, Unknown
from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.messages.cancels_by_hand import was_cancelled_since, with_cancel
from recado.domain.recovery.last_moments import LostCalls
from recado.domain.templates.window import CLOSED
from recado.usecases.accounts import reports
from recado.usecases.accounts.access import Actor
from recado.usecases.messages import claims, outcomes, scheduling
from recado.usecases.queues import queue_control
from recado.usecases.recovery import settling
from tests.rules.test_state_machine import NUMBERS, OWNERS, Recado, sends_in

X, Y, _ = NUMBERS
FALLBACK = {"fallback_template": {"name": "follow_up", "language": "en"}}


class Story(Recado):
    """Account "b" is on the Cloud API, and "a" on Evolution."""

    def witness(self, event):
        pass

    def add(self, number, text, account="b", **options):
        request = TextInput(number=number, message=text, **options)
        owner = OWNERS[account]
        return self.run(lambda tx: scheduling.enqueue(tx, owner, account, request, None)).id

    def calls_after(self, seconds=0.2, account="b", claim_id=None):
        self.now += timedelta(seconds=seconds)
        id, check = claim_id or f"claim-{next(self.serials):06}", self.check(account, "open")
        return sends_in(self.run(lambda tx: claims.claim(tx, account, check, id)))

    def texts_after(self, seconds=0.2, account="b"):
        return [it.outgoing.text for it in self.calls_after(seconds, account)]

    def answer(self, call, outcome=None):
        self.now += timedelta(seconds=0.05)
        outcome = outcome or Accepted(f"wamid.{call.attempt.claim_id}")
        self.run(lambda tx: outcomes.record(tx, call.attempt, outcome))

    def status(self, call, status, failure=None):
        id, account = call.attempt.claim_id, self.account(call.attempt.account_id)
        receipt = Receipt(f"wamid.{id}", status, claim_id=id, failure=failure)
        self.run(lambda tx: reports.take_report(tx, account, receipt))

    def set(self, account="b", **settings):
        actor, patch = Actor(OWNERS[account]), QueueSettings(**settings)
        self.run(lambda tx: queue_control.change_settings(tx, actor, account, patch))

    def doubted(self, account, count):
        self.now += timedelta(seconds=1)

        def doubt(tx):
            it = tx.account(account)
            settling._doubt_next(tx, it, LostCalls(it, count), tx.now)

        self.run(doubt)
        return {it.body for it in self.messages.values() if it.unconfirmed}


@pytest.fixture
def story():
    return Story(Counter())


@pytest.mark.parametrize("answer", [None, Unknown("Timed out.")], ids=["taken", "unknown"])
@pytest.mark.parametrize("failure", [CLOSED, Refused("No."), Throttled("contact")], ids=repr)
@pytest.mark.parametrize("delivered", [False, True])
def test_a_calls_answer_and_statuses_have_the_same_effect_in_any_order(answer, failure, delivered):
    for order in permutations(["answer", "sent", "error", *["delivered"] * delivered]):
        story = Story(Counter())
        id = story.add(X, "text", **FALLBACK)
        (call,) = story.calls_after()
        for step in order:
            story.answer(call, answer) if step == "answer" else story.status(call, step, failure)
        ending = story.messages[id].status, story.texts_after(2)
        if delivered:
            assert (*ending, story.messages[id].uses_fallback) == ("sent", [], False), order
        elif failure == Refused("No."):
            assert ending == ("failed", []), order
        else:
            assert ending == ("pending", ["[follow_up]" if failure == CLOSED else "text"]), order


@pytest.mark.parametrize(("cleared", "then"), [("a", ["[follow_up]"]), ("b", [])])
def test_only_its_own_queues_clear_stops_a_message_that_fails_late(story, cleared, then):
    story.add(X, "text", **FALLBACK)
    (call,) = story.calls_after()
    story.answer(call)
    story.add(Y, "other", cleared)
    story.run(lambda tx: queue_control.clear(tx, OWNERS[cleared], cleared))
    story.status(call, "error", CLOSED)
    assert story.texts_after() == then


def test_a_cancel_that_is_no_longer_kept_apart_still_counts(story):
    message, began, known = story.messages[story.add(X, "text")], story.now, {}
    own = BulkCancel("agent", account_id="b", authors=("bia",))
    for n, cancel in enumerate([own, *(BulkCancel("agent", series_id=str(n)) for n in range(40))]):
        known = with_cancel(known, cancel, began + timedelta(seconds=n))
        assert was_cancelled_since(known, message, began)
    assert len(known) < 20
    assert not was_cancelled_since(known, message, began + timedelta(seconds=30))


def test_a_text_and_its_fallback_count_once_towards_the_cap(story):
    story.set(daily_cap=1)
    story.add(X, "text", kind="due_notice", **FALLBACK)
    story.add(Y, "over the cap", kind="due_notice")
    (call,) = story.calls_after()
    story.answer(call)
    story.status(call, "error", CLOSED)
    (fallback,) = story.calls_after()
    story.answer(fallback)
    assert (fallback.outgoing.text, story.texts_after()) == ("[follow_up]", [])


@pytest.mark.parametrize(
    ("second", "first_again"), [(Throttled("contact"), "one"), (CLOSED, "[follow_up]")], ids=repr
)
def test_a_contacts_messages_keep_their_order_through_two_refusals(story, second, first_again):
    story.add(X, "one", **FALLBACK)
    story.add(X, "two")
    (call,) = story.calls_after()
    story.answer(call, Throttled("contact"))
    assert not story.calls_after(0.01)
    (call,) = story.calls_after(1)
    story.answer(call, second)
    assert story.texts_after(10) == [first_again]


def test_an_edit_after_a_closed_window_is_tried_as_text(story):
    story.move("a", "meta")
    chat = {"ticket_id": "t", "body": "old", "signature": False, **FALLBACK}
    request = ScheduleInput(**chat, scheduled_at=story.later(0.01))
    id = story.run(lambda tx: scheduling.schedule(tx, "ana", request)).id
    (call,) = story.calls_after(account="a")
    story.answer(call, CLOSED)
    story.run(lambda tx: scheduling.edit(tx, "ana", id, EditInput(body="new"), "scheduled"))
    assert story.texts_after(account="a") == ["new"]


def test_claims_that_are_asked_for_again_after_a_move_are_not_called(story):
    ids = [story.add(number, "text") for number in NUMBERS]
    assert len(story.calls_after(claim_id="uncertain")) > 1
    story.now += timedelta(seconds=1)
    story.move("b", "second")
    assert story.calls_after(claim_id="uncertain") == []
    assert {story.messages[it].status for it in ids} == {"pending"}


def test_a_recovery_doubts_the_next_message_although_its_contact_had_a_call(story):
    story.set("a", whatsapp_delay_min=0, whatsapp_delay_max=0)
    for number, text in ((X, "x1"), (X, "x2"), (Y, "y")):
        story.add(number, text, "a")
    assert story.texts_after(account="a") == ["x1"]
    assert story.doubted("a", 1) == {"x2"}


def test_a_recovery_doubts_also_those_that_may_have_passed_a_busy_contact(story):
    for n in range(5):
        story.add(X, f"x{n}")
    for n in range(5):
        story.add(f"551197777000{n}", f"other {n}")
    assert story.doubted("b", 3) == {"x0", "x1", "x2", "other 0", "other 1"}
