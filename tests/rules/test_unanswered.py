from datetime import timedelta
from itertools import pairwise

import pytest
from msgspec.structs import replace

from recado.domain.accounts.account import Claim
from recado.domain.gateway import Accepted
from recado.domain.messages.outcomes import decide_outcome
from recado.domain.policy import SendPolicy
from recado.domain.queues import pacing
from recado.domain.queues.windows import Calendar
from tests.rules.lives import ACCOUNT, CLAIMED, NOON, context, given, job, minutes


def after(seconds):
    return NOON + timedelta(seconds=seconds)


def claimed(at=0, holds=(), **fields):
    claim = Claim("claim", "other", after(at), stale_at=after(at + 96), **fields)
    return replace(ACCOUNT, claims=(claim,), holds=holds)


def wakes(account):
    return (pacing.wake_at(account, Calendar("UTC"), NOON) - NOON).total_seconds()


@pytest.mark.parametrize(
    ("stale_claim", "text", "file"), [(300, 96, 121), (900, 96, 121), (100, 96, 100)]
)
def test_a_claim_outlasts_the_latest_call_but_not_the_stale_age(stale_claim, text, file):
    policy = SendPolicy(stale_claim=timedelta(seconds=stale_claim))
    assert [policy.claim_lasts(has_file=it).seconds for it in (False, True)] == [text, file]


@pytest.mark.parametrize("state", [{}, {"holds": ("operator",)}, {"reported_gateway_id": "3EB0"}])
def test_claims_in_quick_succession_share_a_first_look_up_4_to_12_seconds_off(state):
    times = {at / 10: wakes(claimed(at / 10, **state)) for at in range(600)}
    assert all(4 < wake - at <= 12 for at, wake in times.items())
    assert len(set(times.values())) == 8


def test_look_ups_are_few_and_the_last_is_when_the_claim_goes_stale():
    times = [wakes(claimed())]
    while times[-1] < 96:
        times.append(wakes(claimed(looked_up_at=after(times[-1]))))
    assert (len(times), times[-1]) == (11, 96)
    assert max(later - it for it, later in pairwise(times)) == 10


def test_a_webhook_ends_the_wait_for_the_next_look_up():
    assert wakes(claimed(looked_up_at=after(40), reported_gateway_id="3EB0")) <= 40


@pytest.mark.parametrize(
    ("now", "due", "expected"),
    [(3, 0, None), (4, 0, "unknown_outcome"), (4, 97, None), (200, 0, "unknown_outcome")],
)
def test_an_unanswered_claim_blocks_what_is_due_before_it_ends(now, due, expected):
    waiting = replace(given(job()), due_at=after(due))
    assert pacing.blocked_by(waiting, claimed(), Calendar("UTC"), after(now)) == expected


@pytest.mark.parametrize(("found_after", "left"), [(6, 9), (12, 5), (90, 5)])
def test_a_call_found_late_leaves_the_rest_of_its_gap_and_at_least_the_least(found_after, left):
    message, then = given(job(), CLAIMED), context(after(found_after))
    (sent,) = decide_outcome(
        message, ACCOUNT, Accepted("3EB0"), then, chance=1, time_of=minutes, gap_from=NOON
    )
    assert sent.gap == left
