"""Closed dates, and pauses that end by themselves."""

from datetime import timedelta

import pytest

from tests.campaigns.queues import when
from tests.sending_rules.clocks import next_midnight, zone_where_it_is
from tests.support.tenant import data, in_seconds, refusal

PAUSE = "/whatsapp/queue/pause"


async def test_a_closed_date_holds_what_windows_govern_and_shows_in_every_estimate(queue):
    tenant, zone = queue.tenant, zone_where_it_is(12)
    today, tomorrow = (str((next_midnight(zone) - timedelta(back)).date()) for back in (1, 0))
    saved = await tenant.configure(timezone=zone, closedDates=[tomorrow, today, today])
    assert saved["closedDates"] == [today, tomorrow]
    opens = next_midnight(zone) + timedelta(days=1)

    assert when((await queue.campaign(2, dry_run=True))["expected_start"]) == opens
    bill = await tenant.enqueue("bill", kind="due_notice")
    assert (bill["blocked_by"], when(bill["scheduled_at"])) == ("window", opens)
    await tenant.enqueue("code", kind="urgent")
    assert await queue.settled() == ["code"]

    await tenant.command("UpdateSettings", {"closedDates": [tomorrow]})
    await queue.job(bill, status="sent")


async def test_closed_dates_are_dates_and_need_a_zone(tenant):
    for wrong in ("25/12/2030", "2030-02-30", "2030-12-25T00:00:00Z", 0):
        answer = await tenant.api.patch("/settings", json={"closedDates": [wrong]})
        assert answer.json()["params"]["field"] == "closedDates.0"
    await tenant.configure(closedDates=["2030-12-25"])
    assert refusal(await tenant.api.patch("/settings", json={"timezone": None})) == (
        400,
        "timezoneRequired",
    )


@pytest.mark.parametrize("through", ["body", "query", "command"])
async def test_a_pause_with_an_end_lifts_itself(queue, through):
    await queue.pause()
    job, until = await queue.tenant.enqueue(), in_seconds(1)
    if through == "command":
        await queue.tenant.command("PauseQueue", {"userId": "agent", "until": until})
    else:
        given = {"json" if through == "body" else "params": {"until": until}}
        assert when(data(await queue.api.post(PAUSE, **given))["paused_until"]) == when(until)
    assert when((await queue.job(job, status="sent"))["sent_at"]) >= when(until)
    await queue.stats(queue_paused=False, paused_until=None)


async def test_the_latest_pause_says_when_it_ends_and_its_end_lifts_no_other_hold(queue):
    until = in_seconds(3600)
    await queue.post(PAUSE, until=until)
    assert when((await queue.tenant.enqueue())["scheduled_at"]) == when(until)
    assert (await queue.post(PAUSE))["paused_until"] is None
    assert refusal(await queue.api.post(PAUSE, json={"until": in_seconds(-1)})) == (
        400,
        "dateInPast",
    )
    assert refusal(await queue.api.post(PAUSE, json={"until": "Monday"})) == (400, "invalidDate")

    await queue.set(whatsapp_queue_enabled=False)
    await queue.post(PAUSE, until=in_seconds(1))
    await queue.stats(pause_reason="disabled", paused=1)


async def test_a_campaigns_pause_has_an_end_too(queue):
    await queue.pause()
    campaign, later = await queue.campaign(2), in_seconds(3600)
    paused = await queue.act(campaign, "pause", until=later)
    assert when(paused["paused_until"]) == when(paused["expected_finish"]) == when(later)
    await queue.resume()
    await queue.act(campaign, "pause", until=(until := in_seconds(1)))
    await queue.progress(campaign, status="finished", paused_until=None)
    assert (await queue.received(2))[0].began_at >= when(until).timestamp()
