from datetime import timedelta

from tests.campaigns.queues import CAMPAIGNS, gaps, when
from tests.support.tenant import fresh_number, in_seconds, refusal

GAP = 0.15


async def test_a_paused_campaign_waits_while_others_go_and_resumes_at_the_pace(queue):
    await queue.pace(3600)
    campaign = await queue.campaign(5)
    await queue.progress(campaign, sent=1)
    paused = await queue.act(campaign, "pause")
    assert (paused["status"], paused["paused"], paused["pending"]) == ("paused", 4, 0)
    waiting = await queue.jobs(status="paused")
    assert [job["blocked_by"] for job in waiting] == ["campaign_paused"] * 4
    await queue.stats(queue_paused=False, paused=4)

    await queue.pace(GAP)
    await queue.progress(await queue.campaign(1, "Other"), sent=1)
    assert await queue.texts(2) == ["Offer 1", "Other"]
    await queue.act(campaign, "resume")
    calls = await queue.received(6)
    assert [call.text for call in calls[2:]] == [f"Offer {n}" for n in (2, 3, 4, 5)]
    assert min(gaps(calls)) >= GAP


async def test_after_a_cancel_only_the_call_under_way_finishes(queue):
    await queue.pace(0.05)
    campaign = await queue.campaign(1200)
    other = await queue.campaign(1, "Other")
    await queue.received(3)
    at_cancel = await queue.act(campaign, "cancel")
    done = await queue.progress(campaign, status="cancelled", pending=0, processing=0)
    assert done["sent"] <= at_cancel["sent"] + 1
    assert done["cancelled"] == 1200 - done["sent"] > 0
    await queue.progress(other, sent=1)
    assert len(await queue.settled()) == done["sent"] + 1
    results = await queue.results(campaign)
    assert [row["row"] for row in results] == [str(n) for n in range(1, 1201)]
    assert (results[-1]["status"], results[-1]["cancel_reason"]) == ("cancelled", "agent")
    retry = await queue.api.post(f"{CAMPAIGNS}/{campaign['id']}/retry")
    assert refusal(retry) == (404, "notPending")


async def test_a_retry_takes_the_failed_jobs_and_the_unconfirmed_only_when_asked(queue, gateway):
    numbers = [fresh_number() for _ in range(3)]
    await gateway.fault("reset", queue.instance)
    await gateway.not_on_whatsapp(numbers[1])
    campaign = await queue.campaign(numbers)
    await queue.progress(campaign, status="finished", sent=1, failed=2, unconfirmed=1)
    results = await queue.results(campaign)
    assert [(row["status"], row["unconfirmed"]) for row in results] == [
        ("failed", "true"),
        ("failed", "false"),
        ("sent", "false"),
    ]
    assert [row["number"].strip() for row in results] == numbers
    assert [bool(row["error_message"]) for row in results] == [True, True, False]

    await gateway.true_jid(numbers[1])
    assert (await queue.act(campaign, "retry"))["retried"] == 1
    await queue.progress(campaign, status="finished", sent=2, failed=1)
    assert (await queue.act(campaign, "retry", include_unconfirmed=True))["retried"] == 1
    await queue.progress(campaign, status="finished", sent=3, failed=0, unconfirmed=0)
    assert await queue.texts(3) == ["Offer 3", "Offer 2", "Offer 1"]


async def test_a_campaign_does_not_start_before_send_at(queue):
    start = in_seconds(1)
    await queue.campaign(2, send_at=start)
    assert (await queue.received(2))[0].began_at >= when(start).timestamp()


async def test_what_a_campaign_has_not_sent_by_expires_at_is_cancelled(queue):
    await queue.pace(3600)
    await queue.job(await queue.tenant.enqueue(), status="sent")
    campaign = await queue.campaign(3, expires_at=in_seconds(2))
    await queue.progress(campaign, status="finished", cancelled=3)
    assert {row["cancel_reason"] for row in await queue.results(campaign)} == {"expired"}


async def test_a_recurring_campaign_repeats_each_row_until_it_is_cancelled(queue):
    first = in_seconds(-60)
    campaign = await queue.campaign(2, send_at=first, recurrence={"every": "day"})
    await queue.progress(campaign, sent=2, pending=2)
    waiting = await queue.jobs(status="pending")
    assert [job["message"] for job in waiting] == ["Offer 1", "Offer 2"]
    assert when(waiting[0]["scheduled_at"]) == when(first) + timedelta(days=1)
    await queue.act(campaign, "cancel")
    await queue.stats(sent=2, cancelled=2, total=4)


async def test_clearing_the_queue_ends_its_campaigns_paused_ones_too(queue):
    running, paused = [await queue.campaign(2, send_at=in_seconds(3600)) for _ in range(2)]
    await queue.act(paused, "pause")
    assert await queue.post("/whatsapp/queue/clear") == {"cleared": 4}
    listed = (await queue.get(CAMPAIGNS))["results"]
    assert [(it["id"], it["status"], it["cancelled"]) for it in listed] == [
        (paused["id"], "finished", 2),
        (running["id"], "finished", 2),
    ]
