"""No webhook is set up at all, and connection-monitor may be away: only the history tells."""

import time

import pytest

from tests.replies.instances import account_reads, hosts_queue
from tests.support.stacks import quick_stack
from tests.support.tenant import fresh_number, in_seconds, refusal
from tests.support.waiting import eventually

READ_SECONDS = 1


@pytest.fixture(scope="module")
async def stack(infrastructure, tmp_path_factory):
    unset = dict.fromkeys(("RECADO_WEBHOOK_URL", "RECADO_WEBHOOK_SECRET", "RECADO_SECRETS_KEY"), "")
    async with quick_stack(
        tmp_path_factory.mktemp("no-webhook"),
        infrastructure,
        replicas={"notifier": 0},
        environment=unset | {"RECADO_REPLY_READ_SECONDS": str(READ_SECONDS)},
    ) as it:
        yield it


@pytest.fixture
async def monitor_away(stack):
    monitor = stack.service("connection-monitor")
    await monitor.kill()
    yield
    await monitor.start()


async def test_a_stop_to_an_idle_account_binds_the_tenants_other_accounts(queue, gateway):
    idle, number = await queue.tenant.account("idle", owner="colleague"), fresh_number()
    await account_reads(queue, webhook="off", repliesHeardBy="history")
    offer = await queue.tenant.enqueue(number=number, kind="marketing", send_at=in_seconds(600))

    await gateway.inbound(idle.instance, number, "Sair por favor")

    await queue.job(offer, status="cancelled", cancel_reason="opted_out")
    assert refusal(await queue.api.get("/whatsapp/accounts/main/webhook")) == (404, "notFound")


async def test_receipts_come_from_the_history_too(queue, gateway):
    job = await queue.job(await queue.tenant.enqueue(), status="sent")
    await gateway.receipt(queue.instance, job["gateway_message_id"], "READ")
    assert (await queue.job_with(job, "read_at"))["delivered_at"]


async def test_a_stop_and_a_reply_bind_while_the_monitor_is_away(tenant, gateway, monitor_away):
    queue = await hosts_queue(tenant, gateway)
    stopped, replied, silent = (fresh_number() for _ in range(3))
    await queue.job(await tenant.enqueue("First offer", kind="marketing"), status="sent")
    later = {"send_at": in_seconds(READ_SECONDS + 1.5)}
    offer = await tenant.enqueue(number=stopped, kind="marketing", **later)
    answered = await tenant.enqueue(number=replied, cancel_on_reply=True, **later)
    unanswered = await tenant.enqueue("Any news?", number=silent, cancel_on_reply=True, **later)

    await gateway.inbound(queue.instance, stopped, "SAIR")
    await gateway.inbound(queue.instance, replied, "Yes")

    await queue.job(offer, cancel_reason="opted_out")
    await queue.job(answered, cancel_reason="contact_replied")
    await queue.job(unanswered, status="sent")
    assert await queue.settled() == ["First offer", "Any news?"]


async def test_a_campaign_costs_a_query_for_each_interval_not_for_each_row(
    queue, gateway, monitor_away
):
    async def queries():
        return (await gateway.instances())[queue.instance].history_queries

    await queue.tenant.enqueue("An ordinary job")
    await queue.received(1)
    before, began = await queries(), time.monotonic()

    await queue.campaign(200)
    await queue.received(201)

    assert 1 <= await queries() - before <= 2 + (time.monotonic() - began) / READ_SECONDS


async def test_a_stop_written_offline_is_heard_before_marketing_resumes(queue, gateway):
    stopped = fresh_number()
    await gateway.disconnect(queue.instance)
    await queue.stats(pause_reason="disconnected")
    campaign = await queue.campaign([stopped, fresh_number()])
    await gateway.inbound(queue.instance, stopped, "PARE")

    await gateway.connect(queue.instance)

    await queue.progress(campaign, blocked_by="awaiting_replies")
    await queue.progress(campaign, status="finished", cancelled=1)
    assert await queue.texts() == ["Offer 2"]


async def test_a_history_that_cannot_be_read_holds_marketing_and_nothing_else(tenant, gateway):
    queue = await hosts_queue(tenant, gateway, history_fails=True)
    offer = await tenant.enqueue("Offer", kind="marketing")
    follow_up = await tenant.enqueue("Any news?", cancel_on_reply=True)

    await queue.job(offer, blocked_by="replies_unheard")
    await queue.job(follow_up, blocked_by="replies_unheard")
    assert await queue.settled() == []

    async def is_told():
        return [it["type"] for it in (await queue.get("/notifications"))["results"]]

    assert await eventually(is_told) == ["replies_unheard"]
    await gateway.configure_instance(queue.instance, history_fails=False)
    assert await queue.texts(4) == ["probe", "probe", "Any news?", "Offer"]
