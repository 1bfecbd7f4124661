from datetime import timedelta

import pytest

from recado.contracts.calendar import WEEKDAYS
from tests.campaigns.queues import gaps, when
from tests.sending_rules.clocks import next_midnight, zone_where_it_is
from tests.support.tenant import fresh_number, refusal

OFFICE_HOURS = {"days": list(WEEKDAYS), "from": "09:00", "to": "18:00"}
GAP = 0.15


async def set_clock(queue, hour):
    zone = zone_where_it_is(hour)
    await queue.tenant.configure(timezone=zone)
    return zone


async def test_a_window_that_closes_stops_a_campaign_and_reopens_with_no_burst(queue):
    await set_clock(queue, 12)
    await queue.set(send_window=OFFICE_HOURS)
    await queue.pace(3600)
    campaign = await queue.campaign(6)
    await queue.progress(campaign, sent=1)

    zone = await set_clock(queue, 20)
    await queue.pace(GAP)
    opens = next_midnight(zone) + timedelta(hours=9)
    stopped = await queue.progress(campaign, pending=5, blocked_by="window")
    assert when(stopped["expected_finish"]) == opens + timedelta(seconds=4 * GAP)
    waiting = await queue.jobs(status="pending")
    assert {job["blocked_by"] for job in waiting} == {"window"}
    assert when(waiting[0]["scheduled_at"]) == opens
    assert await queue.settled() == ["Offer 1"]

    await set_clock(queue, 12)
    await queue.progress(campaign, status="finished", sent=6, blocked_by=None)
    assert min(gaps(await queue.received(8))) >= GAP


async def test_a_window_holds_every_kind_but_individual_jobs_and_chats(queue):
    tenant = queue.tenant
    await set_clock(queue, 20)
    change = {"userId": "agent", "account_id": "main", "send_window": OFFICE_HOURS}
    await tenant.command("UpdateSettings", change)
    await queue.becomes("/whatsapp/settings", send_window=OFFICE_HOURS)
    for kind in ("due_notice", "marketing", "remarketing"):
        assert (await tenant.enqueue(kind, kind=kind))["blocked_by"] == "window"
    await tenant.schedule(await tenant.ticket(queue.account), "chat", after=1, signature=False)
    await queue.received(1)
    assert await queue.settled() == ["chat"]

    await queue.set(send_window=None)
    assert (await queue.texts(6))[3:] == ["due_notice", "marketing", "remarketing"]


async def test_a_window_across_midnight_belongs_to_the_day_on_which_it_opens(queue):
    zone = await set_clock(queue, 2)
    today = next_midnight(zone) - timedelta(days=1)
    night = {"from": "22:00", "to": "06:00"}
    await queue.set(send_window=night | {"days": [WEEKDAYS[today.weekday()]]})
    job = await queue.tenant.enqueue(kind="marketing")
    assert when(job["scheduled_at"]) == today + timedelta(hours=22)
    await queue.set(send_window=night | {"days": [WEEKDAYS[today.weekday() - 1]]})
    await queue.job(job, status="sent")


async def test_the_expected_finish_runs_over_as_many_windows_as_it_takes(queue):
    zone = await set_clock(queue, 20)
    await queue.set(send_window=OFFICE_HOURS)
    await queue.pace(3600)
    report = await queue.campaign(20, dry_run=True)
    assert when(report["expected_finish"]) == next_midnight(zone) + timedelta(days=2, hours=10)


async def test_windows_and_recurrence_need_a_time_zone(stack, make_tenant):
    tenant = await make_tenant(stack, configured=False)
    await tenant.account()
    job = {"number": fresh_number(), "message": "Hello", "recurrence": {"every": "day"}}
    answers = [
        await tenant.api.patch("/whatsapp/settings", json={"send_window": OFFICE_HOURS}),
        await tenant.api.post("/whatsapp/send-message", json=job),
    ]
    assert set(map(refusal, answers)) == {(400, "timezoneRequired")}


@pytest.mark.parametrize(
    "settings",
    [
        {"send_window": OFFICE_HOURS | {"days": []}},
        {"send_window": OFFICE_HOURS | {"days": ["seg"]}},
        {"send_window": {"day": ["mon"], "from": "09:00", "to": "18:00"}},
        {"send_window": OFFICE_HOURS | {"to": "25:00"}},
        {"daily_cap": -1},
        {"warm_up": [10, "many"]},
    ],
    ids=str,
)
async def test_a_limit_that_makes_no_sense_is_refused(queue, settings):
    answer = await queue.api.patch("/whatsapp/settings", json=settings)
    assert refusal(answer) == (400, "invalidRequest")
    assert next(iter(settings)) in answer.json()["detail"]
