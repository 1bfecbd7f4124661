from tests.campaigns.queues import when
from tests.support.tenant import NOT_SUPERVISING, data, in_seconds, refusal


async def test_a_message_that_only_waits_its_turn_is_blocked_by_nothing(queue):
    tenant = queue.tenant
    chat = await tenant.schedule(await tenant.ticket(queue.account), after=600)
    job = await tenant.enqueue(send_at=in_seconds(600))
    assert (chat["blockedBy"], job["blocked_by"]) == (None, None)


async def test_a_waiting_job_names_the_first_thing_in_its_way(queue, gateway):
    campaign = await queue.campaign(1, send_at=in_seconds(600))
    [job] = await queue.jobs()
    await queue.act(campaign, "pause")
    await queue.job(job, blocked_by="campaign_paused")
    await gateway.disconnect(queue.instance)
    await queue.job(job, blocked_by="disconnected")
    await queue.set(whatsapp_queue_enabled=False)
    await queue.job(job, blocked_by="disabled")
    await queue.pause()
    await queue.job(job, blocked_by="manual")
    assert data(await queue.api.delete(f"/whatsapp/queue/{job['id']}"))["blocked_by"] is None


async def test_the_author_of_a_due_chat_hears_that_it_is_held_whenever_the_hold_begins(queue):
    tenant = queue.tenant
    await queue.pace(3600)
    await queue.job(await tenant.enqueue(), status="sent")
    author, socket = tenant.client("author"), await tenant.listen("author")
    ticket = await tenant.ticket(queue.account)
    due_before = await tenant.schedule(ticket, after=1, client=author)
    marker = await tenant.schedule(ticket, after=2, client=author, messageType="note")
    await socket.wait_for("scheduled_message_sent", id=marker["_id"])
    await queue.pause()
    due_after = await tenant.schedule(ticket, after=1, client=author)
    for chat in (due_before, due_after):
        held = {"_id": chat["_id"], "status": "pending", "blockedBy": "manual"}
        await socket.wait_for("scheduled_message_updated", item=held)


async def test_a_job_in_its_backoff_is_blocked_by_retry_and_its_history_tells_why(queue, gateway):
    socket = await queue.tenant.listen()
    await queue.set(whatsapp_pause_on_disconnect=False)
    await gateway.logout(queue.instance)
    seen = set()
    job = await queue.tenant.enqueue()
    while (job := await queue.job(job))["status"] != "failed":
        seen.add(job["blocked_by"])
    assert seen - {None} == {"retry"}
    await socket.wait_for("whatsapp_job_updated", id=job["id"], status="failed")
    history = (await queue.get(f"/whatsapp/queue/{job['id']}/history"))["results"]
    assert [it["type"] for it in history] == [
        "MessageScheduled",
        *["SendStarted", "SendFailed"] * 3,
    ]
    assert history[-1]["data"]["error"] == job["error_message"]


async def test_history_lists_a_messages_own_events_in_order_and_to_its_author_only(queue):
    tenant = queue.tenant
    chat = await tenant.schedule(await tenant.ticket(queue.account), after=600)
    moved = {"scheduledAt": in_seconds(1)}
    data(await queue.api.patch(f"/scheduled-messages/update/{chat['_id']}", json=moved))
    await queue.progress(await queue.campaign(3), sent=3)
    await queue.scheduled(chat, status="sent")
    sending = ["SendStarted", "MessageSent"]
    expected = {
        f"/scheduled-messages/history/{chat['_id']}": (
            ["MessageScheduled", "MessageEdited", *sending, "TicketMessageCreated"]
        ),
        f"/whatsapp/queue/{(await queue.jobs())[1]['id']}/history": ["MessageScheduled", *sending],
    }
    for path, types in expected.items():
        history = (await queue.get(path))["results"]
        assert [it["type"] for it in history] == types
        times = [when(it["time"]) for it in history]
        assert times == sorted(times)
        assert refusal(await tenant.client("colleague", NOT_SUPERVISING).get(path)) == (
            404,
            "notFound",
        )


async def test_a_job_for_next_month_does_not_bend_the_expected_times_of_todays(queue):
    tenant = queue.tenant
    await queue.pace(3600)
    await queue.job(await tenant.enqueue(), status="sent")
    await tenant.enqueue("Next month", send_at=in_seconds(30 * 86_400))
    answered = [(await tenant.enqueue())["scheduled_at"] for _ in range(4)]
    campaign = await queue.campaign(1)
    listed = [job["scheduled_at"] for job in await queue.jobs(status="pending")]
    assert [*answered, campaign["expected_finish"]] == listed[:5]
