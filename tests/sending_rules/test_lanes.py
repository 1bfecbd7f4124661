from tests.campaigns.queues import gaps, when
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.waiting import eventually


async def test_chats_and_individual_jobs_go_before_notices_and_those_before_marketing(queue):
    tenant = queue.tenant
    await queue.pause()
    await tenant.enqueue("remarketing", kind="remarketing")
    await queue.campaign(1, "campaign")
    await tenant.enqueue("marketing", kind="marketing")
    notice = {"userId": "agent", "number": fresh_number(), "kind": "due_notice"}
    await tenant.command("EnqueueMessage", notice | {"message": "notice"})
    await tenant.enqueue("individual")
    socket = await tenant.listen()
    await tenant.schedule(await tenant.ticket(queue.account), "chat", after=2, signature=False)
    await socket.wait_for("scheduled_message_updated", item={"blockedBy": "manual"})
    await tenant.enqueue("later")
    await queue.stats(paused=6)

    order = ["individual", "chat", "later", "notice", "remarketing", "campaign", "marketing"]
    assert [job["message"] for job in await queue.jobs()] == [it for it in order if it != "chat"]
    await queue.resume()
    assert await queue.texts(7) == order


async def test_a_reply_is_next_behind_ten_thousand_marketing_jobs_after_the_normal_gap(queue):
    await queue.pace(3600)
    rows = "".join(f"{11970000000 + n}\n" for n in range(10_001))
    campaign = data(await queue.upload(rows, "Offer"))
    await queue.progress(campaign, sent=1, pending=10_000)
    reply = await queue.tenant.enqueue("Reply")
    assert (await queue.jobs(limit=1))[0]["id"] == reply["id"]

    await queue.pace(1)
    calls = await queue.received(3)
    await queue.act(campaign, "pause")
    assert [call.text for call in calls[:3]] == ["Offer", "Reply", "Offer"]
    assert min(gaps(calls)) >= 1


async def test_a_job_with_send_at_takes_its_place_by_due_time_not_by_arrival(queue):
    await queue.pause()
    due = in_seconds(2)
    await queue.tenant.enqueue("second", send_at=due)
    await queue.tenant.enqueue("first")
    await eventually(lambda: when(in_seconds(-0.1)) > when(due))
    await queue.tenant.enqueue("third", send_at=in_seconds(-3600))
    assert [job["message"] for job in await queue.jobs()] == ["first", "second", "third"]
    await queue.resume()
    assert await queue.texts(3) == ["first", "second", "third"]
