from tests.campaigns.queues import gaps
from tests.sending_rules.clocks import zone_where_it_is


async def test_it_is_the_next_to_leave_and_keeps_the_gap_and_the_holds(queue):
    await queue.tenant.configure(timezone=zone_where_it_is(20))
    await queue.set(send_window={"from": "09:00", "to": "18:00"}, daily_cap=1)
    await queue.pace(3600)
    await queue.campaign(1000, kind="individual")
    await queue.stats(sent=1)
    await queue.pause()
    code = await queue.tenant.enqueue("Your code", kind="urgent")
    assert (code["status"], code["blocked_by"]) == ("paused", "manual")
    assert (await queue.jobs())[0]["id"] == code["id"]

    await queue.pace(0.5)
    await queue.resume()
    calls = (await queue.received(3))[:3]
    await queue.post("/whatsapp/queue/clear")
    assert [call.text for call in calls] == ["Offer 1", "Your code", "Offer 2"]
    assert min(gaps(calls)) >= 0.5
