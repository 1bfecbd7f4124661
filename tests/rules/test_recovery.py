"""How far a topic reaches, and which sends the last moments may have had."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from recado.domain.accounts.account import Claim
from recado.domain.accounts.hearing import Hearing
from recado.domain.gateway import GatewayRecord
from recado.domain.policy import SendPolicy
from recado.domain.queues.pacing import gap_ends_at
from recado.domain.recovery.last_moments import (
    decide_overtaken,
    doubt_of,
    is_its_send,
    last_call_at,
    unsettled_since,
)
from recado.domain.recovery.recovery import Bookmark, Partition, Recovery, reach_of
from recado.domain.tenants.settings import QueueSettings
from tests.rules.lives import (
    ACCOUNT,
    ADDRESS,
    CANCELLED,
    CLAIMED,
    SENT,
    context,
    daily,
    given,
    job,
    minutes,
    note,
)

BOOKMARK = Bookmark("events", {0: 10, 1: 0}, minutes(5))
EMPTY = Partition(range(0))
FOUND = Recovery(minutes(30), True, "whole", minutes(5), minutes(20), {"MessageSent": 1})
RECORD = GatewayRecord("3EB0", (ADDRESS,), "text", "Hello", minutes(20))
PACED = replace(ACCOUNT, sends=1, call_ended_at=minutes(19))


@pytest.mark.parametrize(
    ("partitions", "reach"),
    [
        ({0: Partition(range(15), minutes(4)), 1: EMPTY}, "whole"),
        ({0: Partition(range(10, 10)), 1: EMPTY}, "whole"),
        ({0: Partition(range(15), minutes(4)), 1: EMPTY, 2: Partition(range(3))}, "whole"),
        ({0: Partition(range(11, 15)), 1: EMPTY}, "deleted"),
        ({0: Partition(range(10), minutes(4)), 1: Partition(range(1, 1))}, "deleted"),
        ({0: Partition(range(9)), 1: EMPTY}, "replaced"),
        ({0: Partition(range(15), minutes(6)), 1: EMPTY}, "replaced"),
        ({1: EMPTY}, "replaced"),
    ],
)
def test_a_topic_reaches_back_only_if_it_has_all_that_followed_the_bookmark(partitions, reach):
    assert reach_of(BOOKMARK, "events", partitions) == reach
    assert reach_of(BOOKMARK, "renamed", partitions) == "replaced"
    assert reach_of(None, "events", partitions) == "replaced"


@pytest.mark.parametrize(
    ("is_another_copy", "reach", "applied", "holds", "needs_operator"),
    [
        (False, "whole", {}, False, False),
        (False, "whole", {"MessageSent": 1}, True, False),
        (True, "whole", {}, True, False),
        (False, "replaced", {}, True, False),
        (False, "replaced", {"MessageSent": 1}, True, True),
        (True, "replaced", {}, True, True),
        (False, "deleted", {}, True, True),
    ],
)
def test_the_operator_is_needed_only_where_events_may_be_gone_for_good(
    is_another_copy, reach, applied, holds, needs_operator
):
    found = replace(FOUND, is_another_copy=is_another_copy, reach=reach, applied=applied)
    assert (found.may_have_gone_back, found.needs_operator) == (holds, needs_operator)


def test_the_history_is_read_from_the_last_call_that_is_known_with_nothing_missing_before_it():
    assert unsettled_since(ACCOUNT, FOUND) == minutes(5)
    assert unsettled_since(PACED, FOUND) == minutes(19)
    under_way = replace(PACED, claims=(Claim("c", "m", minutes(20)),))
    assert unsettled_since(under_way, FOUND) == minutes(20)
    assert unsettled_since(PACED, replace(FOUND, reach="deleted")) == minutes(5)
    assert unsettled_since(replace(PACED, unsettled_since=minutes(1)), FOUND) == minutes(1)


@pytest.mark.parametrize(
    ("message", "record", "expected"),
    [
        (given(job()), RECORD, True),
        (given(job()), replace(RECORD, text="Bye"), False),
        (given(job()), replace(RECORD, addresses=("12025550102@s.whatsapp.net",)), False),
        (given(job(), CANCELLED), RECORD, False),
        (given(job(scheduled_at=minutes(21))), RECORD, False),
        (replace(given(job()), created_at=minutes(31), due_at=minutes(31)), RECORD, True),
        (replace(given(job()), created_at=minutes(31), due_at=minutes(40)), RECORD, False),
    ],
)
def test_a_send_belongs_to_a_waiting_message_that_was_due_and_looks_the_same(
    message, record, expected
):
    assert is_its_send(record, message, FOUND, SendPolicy()) is expected


def test_a_history_that_shows_sends_leaves_no_doubt_and_nor_does_a_failover_that_lost_nothing():
    assert doubt_of(PACED, [RECORD], FOUND).count == 0
    assert doubt_of(replace(PACED, hearing=Hearing(history_shown=True)), [], FOUND).count == 0
    assert doubt_of(PACED, None, replace(FOUND, applied={})).count == 0


@pytest.mark.parametrize("records", [None, []])
def test_without_a_history_the_doubt_covers_what_half_a_second_can_send(records):
    unpaced = replace(PACED, settings=QueueSettings(whatsapp_delay_min=0, whatsapp_delay_max=0))
    in_its_gap = replace(PACED, call_ended_at=minutes(30))
    counts = [doubt_of(it, records, FOUND).count for it in (PACED, unpaced, in_its_gap)]
    assert counts == [1, 26, 0]
    assert doubt_of(PACED, records, FOUND).due_by == minutes(30)


def test_an_account_that_never_sent_doubts_only_what_was_due_at_kafkas_last_word():
    assert doubt_of(ACCOUNT, [], FOUND).due_by == minutes(20) + timedelta(seconds=0.5)
    assert doubt_of(ACCOUNT, None, FOUND).due_by == minutes(30)


def test_the_next_gap_counts_from_a_send_that_is_shown_or_doubted():
    def free_at(records):
        ended_at = last_call_at(records, doubt_of(PACED, records, FOUND), FOUND)
        return gap_ends_at(replace(PACED, lost_call_at=ended_at))

    from_the_phone_since = replace(RECORD, at=minutes(31))
    assert free_at([RECORD, from_the_phone_since]) == minutes(20) + timedelta(seconds=2 + 5)
    assert free_at([]) == minutes(30) + timedelta(seconds=5)


@pytest.mark.parametrize(
    ("message", "has_successor", "expected"),
    [
        (given(job(series=daily())), True, ["SendStarted", "SendUnconfirmed"]),
        (given(job(series=daily()), CLAIMED), False, ["SendUnconfirmed", "MessageScheduled"]),
        (given(note(series=daily())), True, ["MessageCancelled"]),
        (given(job(), CLAIMED, SENT), False, []),
    ],
)
def test_a_message_whose_ending_is_lost_ends_and_its_series_goes_on_once(
    message, has_successor, expected
):
    events = decide_overtaken(message, context(minutes(30)), has_successor=has_successor)
    assert [type(it).__name__ for it in events] == expected
