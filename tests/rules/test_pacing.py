from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.contracts.words import KINDS
from recado.domain.accounts.account import Account, Usage
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey
from recado.domain.queues.windows import Calendar
from recado.domain.tenants.settings import QueueSettings, SendWindow

ZONE = "America/Sao_Paulo"
MONDAY = date(2027, 1, 4)
NOON = datetime(2027, 1, 4, 15, tzinfo=UTC)
MIDNIGHT = NOON + timedelta(hours=12)
OFFICE = SendWindow(days=("mon", "wed"), opens="09:00", closes="18:00")
WEDNESDAY_9AM = NOON + timedelta(days=2, hours=-3)


def after(seconds):
    return NOON + timedelta(seconds=seconds)


def waiting(kind, ready=0, arrival=1, paused=False, timing="due"):
    key = SubQueueKey(kind, "campaign", f"campaign-{arrival}", timing=timing)
    return SubQueue(key, 1, after(ready), arrival, after(ready), paused)


def account(queues=None, send_window=None, daily_cap=None, warm_up=None, **fields):
    settings = QueueSettings(send_window=send_window, daily_cap=daily_cap, warm_up=warm_up)
    sub_queues = tuple((queues or {}).values())
    return Account(
        "main", "shop", "agent", NOON, settings=settings, sub_queues=sub_queues, **fields
    )


def turn(queues, now=NOON, **fields):
    """The name in `queues` of the sub-queue whose turn it is, and its time."""
    found = pacing.next_turn(account(queues, **fields), Calendar(ZONE), now)
    return found and (next(name for name, it in queues.items() if it is found.sub_queue), found.at)


def test_an_idle_account_sends_at_once():
    assert turn({"a": waiting("marketing", -60)}) == ("a", NOON)


def test_the_order_is_lane_then_retries_then_due_time_then_arrival():
    queues = {
        "individual": waiting("individual", -1, 9),
        "due_notice": waiting("due_notice", -2, 8),
        "c+retry": waiting("marketing", -3, 7, timing="retry"),
        "remarketing": waiting("remarketing", -9, 6),
        "b": waiting("marketing", -5, 1),
        "a": waiting("remarketing", -5, 2),
    }
    for expected in list(queues):
        assert turn(dict(reversed(queues.items())))[0] == expected
        del queues[expected]


def test_a_higher_lane_goes_first_only_if_it_is_due_when_the_gap_ends():
    gap = {"call_ended_at": NOON, "gap": 10}
    offer = {"offer": waiting("marketing", -60)}
    assert turn(offer | {"reply": waiting("individual", 10)}, **gap) == ("reply", after(10))
    assert turn(offer | {"reply": waiting("individual", 11)}, **gap) == ("offer", after(10))


@pytest.mark.parametrize(("drawn", "kept"), [(0, 5), (8, 8), (600, 15)])
def test_the_drawn_gap_is_held_within_the_present_settings(drawn, kept):
    assert pacing.gap_ends_at(account(call_ended_at=NOON, gap=drawn)) == after(kept)


def test_a_gap_is_drawn_evenly_between_the_minimum_and_the_maximum():
    assert [pacing.draw_gap(account(), chance) for chance in (0, 0.25, 1)] == [5, 7.5, 15]


@pytest.mark.parametrize("state", [{"holds": ("manual",)}, {"removed": True}, {}])
def test_what_is_held_has_no_turn(state):
    assert turn({"c": waiting("marketing", paused=not state)}, **state) is None


def test_a_gap_that_runs_to_the_close_of_the_window_waits_for_the_next_opening():
    closes = 6 * 3600
    for ended, expected in ((closes - 6, after(closes - 1)), (closes - 5, WEDNESDAY_9AM)):
        found = turn({"a": waiting("due_notice")}, send_window=OFFICE, call_ended_at=after(ended))
        assert found == ("a", expected)


def test_a_full_cap_waits_for_local_midnight_and_then_for_the_window():
    full = {"daily_cap": 2, "usage": Usage(MONDAY, 2, 0)}
    assert turn({"a": waiting("marketing")}, **full) == ("a", MIDNIGHT)
    assert turn({"a": waiting("marketing")}, send_window=OFFICE, **full) == ("a", WEDNESDAY_9AM)
    assert turn({"a": waiting("individual")}, send_window=OFFICE, **full) == ("a", NOON)


@pytest.mark.parametrize(
    ("usage", "daily_cap", "room"),
    [
        (None, None, 10),
        (Usage(MONDAY, 4, 0), None, 6),
        (Usage(MONDAY - timedelta(days=1), 10, 0), None, 20),
        (Usage(MONDAY - timedelta(days=9), 10, 0), None, 20),
        (Usage(MONDAY - timedelta(days=1), 10, 0), 15, 15),
        (Usage(MONDAY - timedelta(days=1), 20, 1), 50, 50),
        (Usage(MONDAY - timedelta(days=1), 20, 1), None, None),
    ],
)
def test_a_warm_up_moves_on_with_each_day_of_sending_and_under_the_cap(usage, daily_cap, room):
    warming = account(warm_up=(10, 20), daily_cap=daily_cap)
    assert pacing.opening(warming, Calendar(ZONE), NOON, usage).room == room


def test_a_block_is_a_hold_then_a_paused_campaign_then_the_window_then_the_cap():
    causes = {
        "manual": {"holds": ("manual", "disconnected")},
        "campaign_paused": {},
        "window": {"send_window": SendWindow(opens="14:00", closes="18:00")},
        "cap": {"daily_cap": 1, "usage": Usage(MONDAY, 1, 0)},
    }
    for expected in [*causes, None]:
        state = account(**{name: it for cause in causes.values() for name, it in cause.items()})
        rows = waiting("marketing", paused="campaign_paused" in causes)
        assert pacing.block_of(state, Calendar(ZONE), NOON, rows) == expected
        causes.pop(expected, None)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    ready_times=st.lists(st.tuples(st.sampled_from(KINDS), st.integers(-9, 400_000)), min_size=1),
    ended=st.integers(-30, 0),
    drawn=st.floats(0, 100),
    used=st.integers(0, 3),
)
def test_no_turn_is_early_inside_the_gap_outside_the_window_or_over_the_cap(
    ready_times, ended, drawn, used
):
    queues = {str(n): waiting(kind, ready, n) for n, (kind, ready) in enumerate(ready_times)}
    limits = {"send_window": OFFICE, "daily_cap": 3, "usage": Usage(MONDAY, used, 0)}
    name, at = turn(queues, call_ended_at=after(ended), gap=drawn, **limits)
    assert at >= max(NOON, queues[name].first, after(ended + 5))
    if queues[name].key.kind not in ("individual", "urgent"):
        local = at - timedelta(hours=3)
        assert (local.weekday(), local.hour) in [(d, h) for d in (0, 2) for h in range(9, 18)]
        assert used < 3 or local.date() > MONDAY
    replies = [it.first for it in queues.values() if it.key.kind == "individual"]
    assert not replies or at <= max(min(replies), after(ended + 15), NOON)
