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
from recado.domain.queues.sub_queues import Line
from recado.domain.queues.windows import local_day
from recado.domain.tenants.settings import QueueSettings, SendWindow

NOW = datetime(2027, 3, 26, 15, tzinfo=UTC)  # Madrid's clock changes in 2 days, Santiago's in 9.
IDLE = Account("main", "shop", "agent", NOW)
seeded = settings(derandomize=True, deadline=None, max_examples=200)

zones = st.sampled_from(["America/Sao_Paulo", "America/Santiago", "Europe/Madrid"])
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


@st.composite
def accounts(draw):
    """Each line is a campaign, whose messages are ready together."""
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
        lines={
            f"c{n}": Line(kind, f"c{n}", size, ready, n, ready)
            for n, (kind, size, ready) in enumerate(draw(st.lists(batches, min_size=1, max_size=5)))
        },
    )


def one_at_a_time(account, zone):
    """Each message's line and time, if every call took no time and every gap were the mean."""
    sends, now = [], NOW
    while turn := pacing.next_turn(account, zone, now):
        sends.append(turn)
        name, now = turn
        line, usage = account.lines[name], account.usage
        if pacing.is_capped(line.kind):
            usage = usage_after(usage, local_day(zone, now), 1)
        lines = account.lines | {name: replace(line, waiting=line.waiting - 1)}
        lines = {name: line for name, line in lines.items() if line.waiting}
        account = replace(account, lines=lines, usage=usage, call_ended_at=now)
    return sends


def forecast_of(account, zone):
    ranks = {}
    for name, line in sorted(account.lines.items(), key=lambda it: (it[1].first, it[1].arrival)):
        ranks.setdefault(forecast.rank_of(name, line), []).append(line)
    streams = [
        forecast.Stream(
            rank,
            pacing.is_capped(lines[0].kind),
            [line.first.timestamp() for line in lines],
            list(accumulate(line.waiting for line in lines)),
        )
        for rank, lines in ranks.items()
    ]
    names = {
        rank: [line.campaign_id for line in lines for _ in range(line.waiting)]
        for rank, lines in ranks.items()
    }
    return [
        (names[stretch.rank][index], stretch.time_of(index))
        for stretch in forecast.play(account, zone, NOW, streams)
        for index in range(stretch.start, stretch.stop)
    ]


def plan_of(account, zone="UTC"):
    plan = Plan(account, zone, NOW, account.lines)
    list(plan.steps())
    return plan


@seeded
@given(accounts(), zones)
def test_the_forecast_gives_each_message_the_time_that_pacing_would(account, zone):
    assert forecast_of(account, zone) == one_at_a_time(account, zone)


@seeded
@given(accounts(), zones)
def test_a_campaigns_finish_is_when_pacing_would_send_its_last_message(account, zone):
    plan = plan_of(account, zone)
    finishes = {name: plan.finish_of(name) for name in account.lines}
    assert finishes == dict(one_at_a_time(account, zone))


@seeded
@given(accounts(), zones, ready_times)
def test_a_campaigns_rows_are_in_time_if_pacing_would_send_them_before_the_end(account, zone, end):
    times = [at for name, at in one_at_a_time(account, zone) if name == "c0"]
    plan = plan_of(account, zone)
    assert plan.time_of_row("c0", 1) == times[0]
    assert plan.rows_before("c0", end) == sum(at < end for at in times)


@seeded
@given(accounts(), zones, st.sampled_from(KINDS), ready_times)
def test_a_new_job_is_expected_when_pacing_would_send_it(account, zone, kind, ready):
    account = replace(account, lines=account.lines | {kind: Line(kind, None, 1, ready, 99, ready)})
    expected = dict(one_at_a_time(account, zone))[kind]
    assert forecast.time_of_newcomer(account, zone, NOW, kind, ready) == expected


def with_campaigns(*sizes, **fields):
    lines = {f"c{n}": Line("marketing", f"c{n}", it, NOW, n, NOW) for n, it in enumerate(sizes)}
    return replace(IDLE, lines=lines, **fields)


def seconds_to_finish(account, name="c0"):
    return (plan_of(account).finish_of(name) - NOW).total_seconds()


def test_a_held_account_is_forecast_as_if_it_were_resumed_now():
    assert seconds_to_finish(with_campaigns(3, holds=("manual",))) == 20


def test_a_paused_campaign_is_forecast_behind_the_others():
    account = with_campaigns(3, 2)
    account.lines["c0"] = replace(account.lines["c0"], paused=True)
    assert (seconds_to_finish(account, "c1"), seconds_to_finish(account, "c0")) == (10, 40)


def test_a_send_under_way_takes_a_turn():
    assert seconds_to_finish(with_campaigns(1, claim=Claim("claim", "message", NOW))) == 10


def test_a_million_messages_are_one_step():
    stream = forecast.Stream(5, True, [NOW.timestamp()], [1_000_000])
    [stretch] = forecast.play(IDLE, "UTC", NOW, [stream])
    assert stretch.time_of(999_999) == NOW + timedelta(seconds=9_999_990)


def test_what_is_over_five_years_away_has_no_expected_time():
    assert (
        plan_of(with_campaigns(2000, settings=QueueSettings(daily_cap=1))).finish_of("c0") is None
    )


def test_a_hundred_campaigns_take_no_more_steps_than_the_days_that_they_last():
    account = with_campaigns(*[200] * 100, settings=QueueSettings(daily_cap=20))
    assert len(list(Plan(account, "UTC", NOW, account.lines).steps())) == 100 * 200 / 20
