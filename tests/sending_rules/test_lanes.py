from tests.campaigns.queues import gaps
from tests.support.tenant import data, fresh_number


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
