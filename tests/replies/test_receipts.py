import pytest

from tests.campaigns.queues import when
from tests.replies.webhooks import deliver, receipt
from tests.support.waiting import eventually


async def sent_job(queue):
    return await queue.job(await queue.tenant.enqueue(), status="sent")


async def test_receipts_give_a_job_its_delivery_and_reading_times(queue, gateway):
    job = await sent_job(queue)
    assert (job["delivered_at"], job["read_at"]) == (None, None)
    await gateway.receipt(queue.instance, job["gateway_message_id"], "DELIVERY_ACK")
    assert (await queue.job_with(job, "delivered_at"))["read_at"] is None
    await gateway.receipt(queue.instance, job["gateway_message_id"], "READ")
    read = await queue.job_with(job, "read_at")
    assert when(read["sent_at"]) <= when(read["delivered_at"]) <= when(read["read_at"])


async def test_a_scheduled_chat_gets_its_receipts_too(queue, gateway):
    socket = await queue.tenant.listen()
    chat = await queue.tenant.schedule(await queue.tenant.ticket(queue.account), after=1)
    [call] = await queue.received(1)
    await gateway.receipt(queue.instance, call.gateway_id, "READ")

    def read():
        items = (frame["data"]["item"] for frame in socket.named("scheduled_message_updated"))
        return next((item for item in items if item["readAt"]), None)

    item = await eventually(read)
    await queue.scheduled(chat, status="sent", readAt=item["readAt"], deliveredAt=item["readAt"])


async def test_no_repeated_or_late_receipt_moves_a_message_backwards(queue):
    job = await sent_job(queue)
    await deliver(queue, receipt(job, "READ"))
    read = await queue.job(job)
    assert read["delivered_at"] == read["read_at"] is not None
    statuses = ("DELIVERY_ACK", "SERVER_ACK", "READ", "PLAYED", "ERROR", "PENDING")
    await deliver(queue, *(receipt(job, status) for status in statuses))
    assert await queue.job(job) == read


async def test_the_accounts_own_reading_and_other_accounts_receipts_say_nothing(queue):
    job = await sent_job(queue)
    other = await queue.tenant.account("second", owner="colleague")
    elsewhere = receipt(job, "READ") | {"instance": other.instance}
    await deliver(queue, receipt(job, "READ", from_me=False), elsewhere)
    assert await queue.job(job) == job


async def test_a_receipt_that_overtakes_the_answer_to_its_send_is_kept(queue, configure_gateway):
    await configure_gateway(webhook_early=True, auto_receipts=["DELIVERY_ACK", "READ"])
    campaign = await queue.campaign(3)
    await queue.progress(campaign, sent=3, delivered=3, read=3)
    assert all(row["delivered_at"] and row["read_at"] for row in await queue.results(campaign))


async def test_a_campaign_counts_each_receipt_once_in_any_order(queue, configure_gateway):
    statuses = ["SERVER_ACK", "DELIVERY_ACK", "READ"]
    await configure_gateway(webhook_copies=2, webhook_jitter_seconds=0.2, auto_receipts=statuses)
    campaign = await queue.campaign(15)
    await queue.progress(campaign, sent=15, delivered=15, read=15)


async def test_an_error_receipt_fails_a_sent_message_and_only_a_person_sends_it_again(queue):
    socket = await queue.tenant.listen()
    job = await sent_job(queue)
    await deliver(queue, receipt(job, "ERROR"), receipt(job, "ERROR"))
    await socket.wait_for("whatsapp_job_updated", id=job["id"], status="failed")
    assert (await queue.job(job, status="failed", unconfirmed=False))["error_message"]
    await queue.stats(sent=0, failed=1)
    assert await queue.settled() == ["Hello"]

    await queue.post(f"/whatsapp/queue/{job['id']}/retry")
    again = await queue.job(job, status="sent", error_message=None)
    await deliver(queue, receipt(job, "ERROR"))
    assert await queue.job(job) == again


async def test_an_error_receipt_that_overtakes_the_answer_fails_a_chat(
    queue, gateway, configure_gateway
):
    socket = await queue.tenant.listen()
    await configure_gateway(webhook_early=True)
    await gateway.fault("error_receipt", queue.instance)
    chat = await queue.tenant.schedule(await queue.tenant.ticket(queue.account), after=1)
    await socket.wait_for("scheduled_message_failed", id=chat["_id"])
    await queue.scheduled(chat, status="failed", unconfirmed=False)


async def test_delivery_outweighs_an_error_receipt_whichever_comes_first(queue):
    job = await sent_job(queue)
    await deliver(queue, receipt(job, "ERROR"), receipt(job, "DELIVERY_ACK"))
    after = await queue.job(job)
    assert (after["status"], bool(after["delivered_at"])) == ("sent", True)


async def test_a_chat_that_was_delivered_after_all_is_on_its_ticket_once(queue):
    ticket = await queue.tenant.ticket(queue.account)
    chat = await queue.scheduled(await queue.tenant.schedule(ticket, after=1), status="sent")
    [call] = await queue.received(1)
    sent = {"gateway_message_id": call.gateway_id, "number": ticket.number}
    await deliver(queue, receipt(sent, "ERROR"))
    await queue.scheduled(chat, status="failed")
    await deliver(queue, receipt(sent, "READ"))
    await queue.scheduled(chat, status="sent", lastError=None, sentMessageId=chat["sentMessageId"])
    assert (await queue.get(f"/tickets/{ticket.id}/messages"))["meta"]["total"] == 1


async def test_a_read_that_overtakes_its_delivery_gives_both_events(queue):
    job = await queue.job(await queue.tenant.enqueue(), status="sent")

    await deliver(queue, receipt(job, "READ"), receipt(job, "DELIVERY_ACK"))

    history = (await queue.get(f"/whatsapp/queue/{job['id']}/history"))["results"]
    assert [it["type"] for it in history[-3:]] == ["MessageSent", "MessageDelivered", "MessageRead"]


@pytest.mark.parametrize("first_arrives", [True, False])
async def test_a_chat_retried_after_an_error_receipt_arrives_and_is_posted_once(
    queue, gateway, first_arrives
):
    ticket = await queue.tenant.ticket(queue.account)
    chat = await queue.tenant.schedule(ticket)
    await queue.scheduled(chat, status="sent")
    [first] = await queue.received(1)
    sent = {"gateway_message_id": first.gateway_id, "number": ticket.number}
    await deliver(queue, receipt(sent, "ERROR"))
    await queue.scheduled(chat, status="failed", errorCode="refused")
    await queue.pause()
    await queue.post(f"/scheduled-messages/retry/{chat['_id']}")

    if first_arrives:
        await deliver(queue, receipt(sent, "DELIVERY_ACK"))
    await queue.resume()

    record = await queue.scheduled(chat, status="sent")
    assert len(await queue.settled()) == (1 if first_arrives else 2)
    [posted] = (await queue.get(f"/tickets/{ticket.id}/messages"))["results"]
    last_copy = [call for call in await queue.received() if call.text != "probe"][-1]
    assert (posted["_id"], posted["gatewayMessageId"]) == (
        record["sentMessageId"],
        last_copy.gateway_id,
    )
