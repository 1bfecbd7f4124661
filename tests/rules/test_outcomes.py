from typing import get_args

import pytest
from msgspec.structs import replace

from recado.domain import events as ev
from recado.domain.gateway import (
    Accepted,
    NotCalled,
    Offline,
    Refused,
    Throttled,
    TryLater,
    Unknown,
)
from recado.domain.messages.outcomes import (
    REFUSED_BY_WHATSAPP,
    decide_delivery,
    decide_late_outcome,
    decide_outcome,
    decide_refusal,
)
from recado.store import log
from tests.rules.lives import (
    ACCOUNT,
    CLAIMED,
    FAILED,
    NOON,
    REF,
    RETRIED,
    SENT,
    UNCONFIRMED,
    chat,
    context,
    daily,
    given,
    job,
    minutes,
    names,
)

DELIVERED = ev.MessageDelivered(**REF)


def end(message, outcome):
    return decide_outcome(message, ACCOUNT, outcome, context(), chance=0, time_of=minutes)


@pytest.mark.parametrize(
    ("outcome", "status", "attempts", "unconfirmed"),
    [
        (Accepted("3EB0"), "sent", 1, False),
        (Refused("No."), "failed", 1, False),
        (Unknown("Timed out."), "failed", 1, True),
        (TryLater("500."), "pending", 1, False),
        (Offline("disconnected"), "pending", 0, False),
        (NotCalled(), "pending", 0, False),
    ],
)
def test_only_what_was_certainly_not_sent_waits_again(outcome, status, attempts, unconfirmed):
    message = given(job(), CLAIMED, *end(given(job(), CLAIMED), outcome))
    assert (message.status, message.attempts, message.unconfirmed) == (
        status,
        attempts,
        unconfirmed,
    )


def test_the_last_attempt_fails_for_good():
    (failed,) = end(replace(given(job(), CLAIMED), attempts=3), TryLater("500."))
    assert failed.retry_at is None


def test_a_message_that_met_a_bulk_cancel_during_its_call_is_not_tried_again():
    message = given(job(), CLAIMED, ev.CancelRequested(**REF, reason="opted_out"))
    assert names(end(message, TryLater("500."))) == ["SendFailed", "MessageCancelled"]


def test_a_chat_is_posted_when_it_is_sent_and_its_author_is_told_when_it_fails():
    message = given(chat(), CLAIMED)
    assert names(end(message, Accepted("3EB0"))) == ["MessageSent", "TicketMessageCreated"]
    assert names(end(message, Refused("No."))) == ["SendFailed", "NotificationIssued"]


def test_a_series_goes_on_once_however_often_an_occurrence_ends():
    history = job(series=daily()), CLAIMED
    assert names(end(given(*history), Refused("No."))) == ["SendFailed", "MessageScheduled"]
    again = given(*history, FAILED, RETRIED, CLAIMED)
    assert names(end(again, Accepted("3EB0"))) == ["MessageSent"]


@pytest.mark.parametrize(
    ("outcome", "last_bulk_cancel_at", "status"),
    [
        (Accepted("3EB0"), None, "sent"),
        (NotCalled(), minutes(-1), "pending"),
        (NotCalled(), NOON, "failed"),
    ],
)
def test_late_news_settles_an_unconfirmed_send(outcome, last_bulk_cancel_at, status):
    history = job(), CLAIMED, UNCONFIRMED
    events = decide_late_outcome(
        given(*history),
        ACCOUNT,
        outcome,
        context(),
        gap=None,
        last_bulk_cancel_at=last_bulk_cancel_at,
    )
    message = given(*history, *events)
    assert (message.status, message.unconfirmed) == (status, False)


@pytest.mark.parametrize(
    ("history", "receipt", "expected"),
    [
        ((SENT,), "delivered", ["MessageDelivered"]),
        ((SENT,), "read", ["MessageDelivered", "MessageRead"]),
        ((SENT,), "error", ["SendFailed"]),
        ((SENT, DELIVERED), "delivered", []),
        ((SENT, DELIVERED), "error", []),
        ((SENT, FAILED), "delivered", ["MessageSent", "MessageDelivered"]),
        ((SENT, FAILED, RETRIED), "delivered", ["MessageSent", "MessageDelivered"]),
        ((SENT, FAILED, RETRIED, CLAIMED), "delivered", []),
        ((FAILED,), "delivered", []),
    ],
)
def test_no_receipt_moves_a_message_back_and_delivery_wins(history, receipt, expected):
    message = given(job(), CLAIMED, *history)
    if receipt == "error":
        events = decide_refusal(message, ACCOUNT, REFUSED_BY_WHATSAPP, context(), {})
    else:
        events = decide_delivery(message, context(), is_read=receipt == "read")
    assert names(events) == expected


@pytest.mark.parametrize(
    ("failure", "status", "attempts"),
    [
        (Refused("No.", "marketing_limit"), "failed", 1),
        (Throttled("account"), "pending", 0),
        (Throttled("contact"), "pending", 0),
        (TryLater("500."), "pending", 1),
        (Offline("restricted"), "pending", 0),
    ],
)
def test_a_refusal_means_the_same_as_an_answer_and_in_a_later_receipt(failure, status, attempts):
    at_once = given(job(), CLAIMED, *end(given(job(), CLAIMED), failure))
    events = decide_refusal(given(job(), CLAIMED, SENT), ACCOUNT, failure, context(), {})
    for message in (at_once, given(job(), CLAIMED, SENT, *events)):
        assert (message.status, message.attempts) == (status, attempts)


def test_a_late_refusal_does_not_bring_back_what_a_cancel_has_passed_over():
    sent = given(job(), CLAIMED, SENT)
    events = decide_refusal(sent, ACCOUNT, Throttled("account"), context(), {"": minutes(1)})
    assert given(job(), CLAIMED, SENT, *events).status == "failed"


def test_each_limit_on_a_contact_in_a_row_is_waited_out_four_times_as_long():
    history, waits = [job()], []
    for _ in range(6):
        history += [CLAIMED, *end(given(*history, CLAIMED), Throttled("contact"))]
        waits.append((given(*history).ready_at - NOON).total_seconds())
    assert waits == [1, 4, 16, 64, 256, 256]


@pytest.mark.parametrize(
    ("family", "first", "changes"),
    [
        (ev.MessageEvent, ev.MessageScheduled, ev.MessageChange),
        (ev.AccountEvent, ev.AccountBound, ev.AccountChange),
    ],
)
def test_evolve_is_checked_against_every_event_of_its_family(family, first, changes):
    stored = {it for it in log.EVENTS.values() if issubclass(it, family)}
    assert stored == {first, *get_args(changes)}
