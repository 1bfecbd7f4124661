from datetime import timedelta

from tests.campaigns.queues import when
from tests.sending_rules.clocks import next_midnight, today_and_tomorrow
from tests.support.tenant import fresh_number


async def days_ahead(queue, zone):
    """For each waiting job, in how many days it is expected; 1 is tomorrow."""
    times = [when(job["scheduled_at"]) for job in await queue.jobs(status="pending")]
    return [(at - next_midnight(zone)).days + 1 for at in times]


async def test_what_is_over_the_daily_cap_waits_for_the_next_day(queue):
    today, tomorrow = today_and_tomorrow()
    await queue.tenant.configure(timezone=today)
    await queue.set(daily_cap=2)
    await queue.job(await queue.tenant.enqueue("Not counted"), status="sent")
    campaign = await queue.campaign(5)
    assert when(campaign["expected_finish"]) == next_midnight(today) + timedelta(days=1)
    await queue.progress(campaign, sent=2, blocked_by="cap")
    assert await queue.settled() == ["Not counted", "Offer 1", "Offer 2"]
    assert {job["blocked_by"] for job in await queue.jobs(status="pending")} == {"cap"}
    assert await days_ahead(queue, today) == [1, 1, 2]

    await queue.tenant.configure(timezone=tomorrow)
    await queue.progress(campaign, sent=4, blocked_by="cap")
    assert len(await queue.settled()) == 5
    await queue.set(daily_cap=3)
    await queue.progress(campaign, sent=5)


async def test_a_warm_up_raises_the_cap_day_by_day_up_to_the_daily_cap(queue):
    today, tomorrow = today_and_tomorrow()
    await queue.tenant.configure(timezone=today)
    limits = {"warm_up": [1, 2, 9], "daily_cap": 3}
    await queue.tenant.command("UpdateSettings", {"userId": "agent", "account_id": "main"} | limits)
    await queue.becomes("/whatsapp/settings", **limits)
    campaign = await queue.campaign(10)
    await queue.progress(campaign, sent=1, blocked_by="cap")
    assert await days_ahead(queue, today) == [1, 1, 2, 2, 2, 3, 3, 3, 4]

    await queue.tenant.configure(timezone=tomorrow)
    await queue.progress(campaign, sent=3, blocked_by="cap")
    assert len(await queue.settled()) == 3


async def test_a_cap_counts_what_may_have_left_today_even_before_it_was_set(queue, gateway):
    await queue.tenant.configure(timezone=today_and_tomorrow()[0])
    numbers = [fresh_number() for _ in range(3)]
    await gateway.fault("reset", queue.instance)
    await gateway.not_on_whatsapp(numbers[1])
    await queue.progress(await queue.campaign(numbers), sent=1, failed=2, unconfirmed=1)
    await queue.set(daily_cap=3)
    await queue.progress(await queue.campaign(2, "Second {{n}}"), sent=1, blocked_by="cap")
    assert await queue.settled() == ["Offer 3", "Second 1"]


async def test_a_job_behind_months_of_capped_days_is_given_about_its_day(queue):
    await queue.pause()
    await queue.set(daily_cap=2)
    await queue.campaign(300)
    job = await queue.tenant.enqueue(kind="marketing")
    exact = when((await queue.job(job))["scheduled_at"])
    assert exact > when(job["created_at"]) + timedelta(days=149)
    assert abs(when(job["scheduled_at"]) - exact) < timedelta(days=1)


async def test_a_gap_too_small_to_count_is_no_gap(queue):
    await queue.set(whatsapp_delay_min=0, whatsapp_delay_max=1e-310)
    await queue.job(await queue.tenant.enqueue(), status="sent")
