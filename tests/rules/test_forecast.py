"""The forecast leaps over runs of messages. These tests send one message at a time, and compare."""

from datetime import UTC, datetime, timedelta
from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from recado.contracts.calendar import WEEKDAYS
from recado.contracts.words import KINDS
from recado.domain.accounts.account import Account, Claim, Usage, usage_after
from recado.domain.campaigns.plan import Plan
from recado.domain.queues import forecast, pacing
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey, with_replaced
from recado.domain.queues.windows import Calendar, local_day
from recado.domain.tenants.settings import QueueSettings, SendWindow

NOW = datetime(2027, 3, 26, 15, tzinfo=UTC)  # Madrid's clock changes in 2 days, Santiago's in 9.
IDLE = Account("main", "shop", "agent", NOW)
seeded = settings(derandomize=True, deadline=None, max_examples=200)

IN_UTC = Calendar("UTC")
calendars = st.builds(
    lambda zone, days: Calendar(zone, tuple(NOW.date() + timedelta(it) for it in sorted(days))),
    st.sampled_from(["America/Sao_Paulo", "America/Santiago", "Europe/Madrid"]),
    st.just(()) | st.sets(st.integers(-1, 10), max_size=5),
)
clock_times = st.sampled_from(["00:00", "02:30", "09:00", "12:10", "18:00", "23:30"])
windows = st.builds(
    lambda days, opens, closes: SendWindow(days=tuple(days), opens=opens, closes=closes),
    st.lists(st.sampled_from(WEEKDAYS), min_size=1, unique=True),
    clock_times,
    clock_times,
)
gaps = st.sampled_from([0, 0.5, 10, 600, 3600, 20_000])
ready_times = (st.integers(-60, 60) | st.integers(0, 200).map(lambda n: n * 900)).map(
    lambda seconds: NOW + timedelta(seconds=seconds)
)


def campaign(number, kind, size, ready):
    return SubQueue(SubQueueKey(kind, "campaign", f"c{number}"), size, ready, number, ready)


@st.composite
def accounts(draw):
    """Each sub-queue is a campaign, whose messages are ready together."""
    batches = st.tuples(st.sampled_from(KINDS), st.integers(1, 12), ready_times)
    gap = draw(gaps)
    return replace(
        IDLE,
        gap=gap,
        call_ended_at=draw(st.none() | st.just(NOW - timedelta(seconds=3))),
        settings=QueueSettings(
            whatsapp_delay_min=gap / 2,
            whatsapp_delay_max=gap * 3 / 2,
            send_window=draw(st.none() | windows),
            daily_cap=draw(st.none() | st.integers(1, 9)),
            warm_up=draw(st.none() | st.lists(st.integers(1, 9), max_size=4).map(tuple)),
        ),
        usage=draw(
            st.none() | st.builds(Usage, st.just(NOW.date()), st.integers(0, 9), st.integers(-1, 2))
        ),
        sub_queues=tuple(
            campaign(n, *batch)
            for n, batch in enumerate(draw(st.lists(batches, min_size=1, max_size=5)))
        ),
    )


def one_at_a_time(account, calendar):
    """Each message's sub-queue and time, if every call took no time and every gap were the mean."""
    sends, now = [], NOW
    while turn := pacing.next_turn(account, calendar, now):
        served, now, usage = turn.sub_queue, turn.at, account.usage
        sends.append((served.key, now))
        if pacing.is_capped(served.key.kind):
            assert local_day(calendar.zone, now) not in calendar.closed
            usage = usage_after(usage, local_day(calendar.zone, now), 1)
        left = with_replaced(account.sub_queues, replace(served, waiting=served.waiting - 1))
        account = replace(account, sub_queues=left, usage=usage, call_ended_at=now)
    return sends


def forecast_of(account, calendar):
    ranks = {}
    for it in sorted(account.sub_queues, key=lambda it: it.bound):
        ranks.setdefault(forecast.rank_of(it), []).append(it)
    streams = [
        forecast.Stream(
            rank,
            pacing.is_capped(queues[0].key.kind),
            [it.first.timestamp() for it in queues],
            list(accumulate(it.waiting for it in queues)),
        )
        for rank, queues in ranks.items()
    ]
    names = {
        rank: [it.key for it in queues for _ in range(it.waiting)] for rank, queues in ranks.items()
    }
    return [
        (names[stretch.rank][index], stretch.time_of(index))
        for stretch in forecast.play(account, calendar, NOW, streams)
        for index in range(stretch.start, stretch.stop)
    ]


def campaigns_of(account):
    return {it.key.campaign_id for it in account.sub_queues}


def plan_of(account, calendar=IN_UTC):
    plan = Plan(account, calendar, NOW, campaigns_of(account))
    list(plan.steps())
    return plan


@seeded
@given(accounts(), calendars)
def test_the_forecast_gives_each_message_the_time_that_pacing_would(account, calendar):
    assert forecast_of(account, calendar) == one_at_a_time(account, calendar)


@seeded
@given(accounts(), calendars)
def test_a_campaigns_finish_is_when_pacing_would_send_its_last_message(account, calendar):
    plan = plan_of(account, calendar)
    finishes = {it.key: plan.finish_of(it.key) for it in account.sub_queues}
    assert finishes == dict(one_at_a_time(account, calendar))


@seeded
@given(accounts(), calendars, ready_times)
def test_a_campaigns_rows_are_in_time_if_pacing_would_send_them_before_the_end(
    account, calendar, end
):
    rows = account.sub_queues[0]
    times = [at for key, at in one_at_a_time(account, calendar) if key == rows.key]
    plan = plan_of(account, calendar)
    numbers = range(1, len(times) + 1)
    assert [plan.time_of_row(rows.key, n) for n in numbers] == times
    assert [plan.is_late(rows.key, n, end) for n in numbers] == [at >= end for at in times]


@seeded
@given(accounts(), calendars, st.lists(st.tuples(ready_times, st.integers(1, 3)), min_size=1))
def test_rows_with_their_own_times_are_expected_when_pacing_would_send_them(
    account, calendar, runs
):
    runs = sorted(runs[:5])
    apart = [campaign(10 + n, "due_notice", size, at) for n, (at, size) in enumerate(runs)]
    sends = one_at_a_time(replace(account, sub_queues=(*account.sub_queues, *apart)), calendar)
    times = [at for key, at in sends if key in [it.key for it in apart]]
    rows = replace(apart[0], waiting=len(times), last=runs[-1][0])
    account = replace(account, sub_queues=(*account.sub_queues, rows))
    plan = Plan(account, calendar, NOW, [rows.key.campaign_id], {rows.key: runs})
    list(plan.steps())
    assert [plan.time_of_row(rows.key, n + 1) for n in range(len(times))] == times


@seeded
@given(accounts(), calendars, st.sampled_from(KINDS), ready_times)
def test_a_new_job_is_expected_when_pacing_would_send_it(account, calendar, kind, ready):
    job = SubQueue(SubQueueKey(kind), 1, ready, 99, ready)
    account = replace(account, sub_queues=(*account.sub_queues, job))
    expected = dict(one_at_a_time(account, calendar))[job.key]
    assert forecast.time_of_newcomer(account, calendar, NOW, job) == expected


def with_campaigns(*sizes, **fields):
    campaigns = tuple(campaign(n, "marketing", size, NOW) for n, size in enumerate(sizes))
    return replace(IDLE, sub_queues=campaigns, **fields)


def seconds_to_finish(account, number=0):
    return (plan_of(account).finish_of(account.sub_queues[number].key) - NOW).total_seconds()


def test_a_held_account_is_forecast_as_if_it_were_resumed_now():
    assert seconds_to_finish(with_campaigns(3, holds=("manual",))) == 20


def test_a_paused_campaign_is_forecast_behind_the_others():
    first, second = with_campaigns(3, 2).sub_queues
    account = replace(IDLE, sub_queues=(replace(first, paused=True), second))
    assert (seconds_to_finish(account, 1), seconds_to_finish(account, 0)) == (10, 40)


def test_a_send_under_way_takes_a_turn():
    assert seconds_to_finish(with_campaigns(1, claims=(Claim("claim", "message", NOW),))) == 10


def test_an_unanswered_claim_is_forecast_to_last_until_it_goes_stale():
    claim = Claim("claim", "message", NOW - timedelta(seconds=6))
    account = with_campaigns(1, claims=(replace(claim, stale_at=NOW + timedelta(seconds=90)),))
    assert seconds_to_finish(account) == 100


def test_a_million_messages_are_one_step():
    stream = forecast.Stream(5, True, [NOW.timestamp()], [1_000_000])
    [stretch] = forecast.play(IDLE, IN_UTC, NOW, [stream])
    assert stretch.time_of(999_999) == NOW + timedelta(seconds=9_999_990)


def test_what_is_over_five_years_away_has_no_expected_time():
    account = with_campaigns(2000, settings=QueueSettings(daily_cap=1))
    assert plan_of(account).finish_of(account.sub_queues[0].key) is None


def test_a_hundred_campaigns_take_no_more_steps_than_the_days_that_they_last():
    account = with_campaigns(*[200] * 100, settings=QueueSettings(daily_cap=20))
    assert len(list(Plan(account, IN_UTC, NOW, campaigns_of(account)).steps())) == 100 * 200 / 20
