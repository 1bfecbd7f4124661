"""An instance whose webhook is another system's, and one whose history is off as well."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.replies.instances import account_reads, after_another_read, hosts_queue
from tests.replies.webhooks import deliver, inbound, receipt
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.waiting import eventually

REPLIED = {"status": "cancelled", "cancel_reason": "contact_replied"}


def follow_up(queue, number, **fields):
    fields = {"send_at": in_seconds(600), "cancel_on_reply": True, **fields}
    return queue.tenant.enqueue("Any news?", number=number, **fields)


async def opted_out(queue):
    return [it["number"] for it in (await queue.get("/whatsapp/opt-outs"))["results"]]


async def bell(queue):
    return [it["type"] for it in (await queue.get("/notifications"))["results"]]


async def test_a_reply_cancels_a_follow_up_though_the_webhook_is_anothers(tenant, gateway):
    queue, number = await hosts_queue(tenant, gateway), fresh_number()
    await account_reads(queue, webhook="other", repliesHeardBy="history")
    job = await follow_up(queue, number)

    await gateway.inbound(queue.instance, number, "Yes")

    await queue.job(job, **REPLIED)


async def test_reading_a_message_again_changes_nothing(tenant, gateway):
    queue, number = await hosts_queue(tenant, gateway), fresh_number()
    await gateway.inbound(queue.instance, number, "STOP")
    await eventually(lambda: opted_out(queue))
    data(await queue.api.delete(f"/whatsapp/opt-outs/{number}"))
    job = await follow_up(queue, number)

    await after_another_read(queue)

    assert await opted_out(queue) == []
    await queue.job(job, status="pending")


async def test_a_follow_up_made_in_answer_to_a_message_is_not_cancelled_by_it(queue):
    number = fresh_number()
    await deliver(queue, inbound(number, "Hello?"))
    await queue.job(await follow_up(queue, number, send_at=None), status="sent")


async def test_a_reply_stamped_by_a_slow_clock_still_cancels(queue):
    number = fresh_number()
    job = await follow_up(queue, number)
    await deliver(queue, inbound(number, "Yes", seconds_ago=5))
    await queue.job(job, **REPLIED)


async def test_so_does_one_from_the_history_of_a_gateway_whose_clock_is_slow(
    tenant, gateway, configure_gateway
):
    queue, number = await hosts_queue(tenant, gateway), fresh_number()
    await configure_gateway(clock_behind_seconds=400)
    job = await follow_up(queue, number)
    await gateway.inbound(queue.instance, number, "Yes")
    await queue.job(job, **REPLIED)

    # The webhook's times are corrected by what the history showed of that clock.
    job = await follow_up(queue, number := fresh_number())
    await deliver(queue, inbound(number, "Yes", seconds_ago=400))
    await queue.job(job, **REPLIED)


@pytest.mark.parametrize("link", ["quote", "older message", "later receipt"])
async def test_what_an_unknown_lid_says_applies_once_it_is_linked(queue, gateway, link):
    number = fresh_number()
    if link == "older message":
        last_year = datetime.now(UTC) - timedelta(days=365)
        await gateway.configure_instance(queue.instance, loses_webhooks=True)
        await gateway.inbound(queue.instance, number, "Hi", addressing="lid_2.3.7", at=last_year)
        await gateway.configure_instance(queue.instance, loses_webhooks=False)
    sent = await queue.job(await queue.tenant.enqueue(number=number), status="sent")
    job = await follow_up(queue, number)
    offer = await queue.tenant.enqueue(number=number, kind="marketing", send_at=in_seconds(600))

    quoted = sent["gateway_message_id"] if link == "quote" else None
    await gateway.inbound(queue.instance, number, "STOP", addressing="bare_lid", quoted_id=quoted)
    await eventually(lambda: opted_out(queue))
    if link == "later receipt":
        await gateway.receipt(queue.instance, sent["gateway_message_id"], by_lid=True)

    await queue.job(job, **REPLIED)
    await queue.job(offer, cancel_reason="opted_out")
    assert await opted_out(queue) == [number]


async def test_a_lid_is_looked_up_again_if_the_gateway_failed_the_first_time(
    tenant, gateway, configure_gateway
):
    queue, number = await hosts_queue(tenant, gateway), fresh_number()
    last_year = datetime.now(UTC) - timedelta(days=365)
    await gateway.inbound(queue.instance, number, "Hi", addressing="lid_2.3.7", at=last_year)
    offer = await tenant.enqueue(number=number, kind="marketing", send_at=in_seconds(600))
    await configure_gateway(mysql=True)
    await gateway.inbound(queue.instance, number, "STOP", addressing="bare_lid")
    await eventually(lambda: opted_out(queue))
    await after_another_read(queue)

    await configure_gateway(mysql=False)

    await queue.job(offer, cancel_reason="opted_out")


async def test_lids_that_can_stop_and_answer_nothing_cost_no_query(queue, gateway):
    async def queries():
        return (await gateway.instances())[queue.instance].history_queries

    before = await eventually(queries)
    await deliver(queue, *(inbound("", "Hello", remoteJid=f"10000{n}@lid") for n in range(10)))
    assert await queries() == before


async def test_a_stop_between_deleting_an_account_and_binding_it_again_is_heard(tenant, gateway):
    queue, number = await hosts_queue(tenant, gateway), fresh_number()
    data(await queue.api.delete("/whatsapp/accounts/main"))
    await gateway.inbound(queue.instance, number, "SAIR")
    written = int(time.time())
    await eventually(lambda: time.time() > written + 1)

    binding = {"instance": queue.instance, "ownerUserId": "agent"}
    data(await queue.api.put("/whatsapp/accounts/main", json=binding))

    assert await eventually(lambda: opted_out(queue)) == [number]


async def test_a_send_through_the_former_instance_says_nothing_of_the_new_history(queue, gateway):
    await gateway.fault("late", queue.instance, seconds=1)
    job = await queue.job(await queue.tenant.enqueue(), status="processing")
    queue = await hosts_queue(queue.tenant, gateway)
    await queue.job(job, status="sent")

    for _ in range(2):
        await after_another_read(queue)

    await account_reads(queue, repliesHeardBy="history")


async def test_a_failed_follow_up_is_not_sent_again_after_a_reply(queue, gateway):
    number = fresh_number()
    await gateway.fault("proxy", queue.instance, status=413)
    job = await queue.job(await follow_up(queue, number, send_at=None), error_code="refused")
    await deliver(queue, inbound(number, "Sorted, thanks"))

    retried = await queue.post(f"/whatsapp/queue/{job['id']}/retry")

    assert retried | REPLIED == retried


async def test_a_tapped_label_is_what_the_contact_said_and_an_edit_is_nothing(queue):
    tapped, edited = fresh_number(), fresh_number()
    job = await follow_up(queue, edited)

    await deliver(
        queue,
        inbound(
            tapped, "", message={"buttonsResponseMessage": {"selectedDisplayText": "Cancelar"}}
        ),
        inbound(edited, "", message={"secretEncryptedMessage": {"secretEncType": 2}}),
    )

    assert await opted_out(queue) == [tapped]
    await queue.job(job, status="pending")


async def test_a_number_as_the_list_shows_it_means_that_entry(queue):
    peruvian, brazilian = "51987654321", "5551987654321"
    for number in (peruvian, brazilian):
        data(await queue.api.put(f"/whatsapp/opt-outs/+{number}"))

    assert data(await queue.api.delete(f"/whatsapp/opt-outs/{peruvian}"))["number"] == peruvian

    assert (await queue.api.delete(f"/whatsapp/opt-outs/{peruvian}")).status_code == 404
    assert await opted_out(queue) == [brazilian]


@pytest.mark.parametrize("remedy", ["history", "webhook", "host"])
async def test_an_account_that_is_heard_in_no_way_holds_marketing_until_it_is(
    tenant, gateway, remedy
):
    queue = await hosts_queue(tenant, gateway, history=False)
    campaign = await queue.campaign(3)

    # Nothing but a send can show that the history is off.
    await queue.progress(campaign, blocked_by="replies_unheard", sent=1)
    await account_reads(queue, repliesHeardBy=None)
    assert await eventually(lambda: bell(queue)) == ["replies_unheard"]
    assert await queue.settled() == ["Offer 1"]

    if remedy == "history":
        await gateway.configure_instance(queue.instance, history=True)
        await tenant.enqueue("An ordinary job")
    elif remedy == "webhook":
        await deliver(queue, receipt((await queue.jobs(status="sent"))[0], "SERVER_ACK"))
    else:
        await queue.set(host_handles_replies=True)
    await queue.progress(campaign, status="finished", sent=3)
    await account_reads(queue, repliesHeardBy=remedy)


async def test_without_history_recados_own_webhook_counts_as_hearing(queue, gateway):
    await gateway.configure_instance(queue.instance, history=False)
    await queue.progress(await queue.campaign(3), status="finished", sent=3)
    assert await bell(queue) == []


async def test_marketing_waits_out_the_grace_and_an_ordinary_job_does_not(queue, gateway):
    await gateway.disconnect(queue.instance)
    await queue.stats(pause_reason="disconnected")
    offer = await queue.tenant.enqueue("Offer", kind="marketing")
    await queue.tenant.enqueue("Notice", kind="due_notice")
    back_at = time.time()

    await gateway.connect(queue.instance)

    await queue.job(offer, blocked_by="awaiting_replies")
    notice, call = await queue.received(2)
    assert (notice.text, call.began_at >= back_at + 1) == ("Notice", True)
