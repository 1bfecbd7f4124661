"""The rules of webhook endpoints, without any server."""

from datetime import timedelta
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from recado.domain import events as ev
from recado.domain.endpoints import endpoint as rules
from recado.domain.endpoints import tries
from recado.domain.endpoints.tries import Health, Patience
from tests.rules.lives import NOON

DAY, SECOND = timedelta(days=1), timedelta(seconds=1)
PATIENCE = Patience(5 * SECOND, 3 * DAY)


def test_an_event_is_tried_from_five_seconds_apart_until_three_days_have_passed():
    times = [NOON]
    while again := tries.next_attempt_at(len(times), NOON, PATIENCE, times[-1]):
        times.append(again)
    waits = [(later - earlier) / SECOND for earlier, later in pairwise(times)]
    assert waits[:4] == [5, 10, 20, 40]
    assert (max(waits), times[-1]) == (3600, NOON + 3 * DAY)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([200, 204, 302, 400, 500, None]), max_size=300))
def test_only_unbroken_failure_turns_an_endpoint_off(statuses):
    health, since = Health(), None
    for hours, status in enumerate(statuses):
        now = NOON + hours * DAY
        health = tries.after_answer(health, status, now)
        since = None if status in (200, 204) else since or now
        expected = "failing" if since and now - since >= 3 * DAY else None
        assert tries.reason_to_turn_off(health, status, PATIENCE, now) == expected
        assert tries.FEWEST_AT_ONCE <= health.at_once <= tries.MOST_AT_ONCE


def test_a_receiver_that_refuses_events_is_not_taken_to_be_down():
    refusing = failing = Health()
    for _ in range(tries.DOWN_AFTER):
        refusing = tries.after_answer(refusing, 400, NOON)
        failing = tries.after_answer(failing, None, NOON)
    assert (refusing.is_down, failing.is_down) == (False, True)
    rests = [tries.rest_while_down(failing, PATIENCE, NOON + it) for it in (SECOND, DAY)]
    assert rests == [5 * SECOND, 300 * SECOND]


def test_each_earlier_secret_signs_for_a_day_after_its_rotation():
    made = ev.WebhookEndpointChanged("https://host.test", "a", endpoint_id="e")
    it = rules.evolve(None, made, NOON, 1)
    for secret, at in (("b", NOON), ("c", NOON + DAY / 2)):
        it = rules.evolve(it, rules.decide_rotation(it, "ana", secret, at), at, 2)
    assert it.sealed_secrets(NOON + DAY - SECOND) == ["c", "b", "a"]
    assert it.sealed_secrets(NOON + DAY) == ["c", "b"]
    assert it.sealed_secrets(NOON + 2 * DAY) == ["c"]
