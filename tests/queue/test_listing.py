from itertools import pairwise

import pytest

from tests.queue.steps import (
    arrivals,
    campaign,
    change,
    get,
    post,
    until,
    waiting_jobs,
)
from tests.scheduled.steps import HOUR, seconds_of
from tests.support.inbox import includes
from tests.support.tenant import data, fresh_number, in_seconds, refusal


async def test_waiting_jobs_are_listed_in_the_order_they_leave(tenant, gateway):
    account = await tenant.account(whatsapp_queue_enabled=False)
    await campaign(tenant, 2)
    for kind in ("remarketing", "due_notice", "individual"):
        await tenant.enqueue(kind, kind=kind)
    await tenant.enqueue("second individual")
    order = ["individual", "second individual", "due_notice", "0", "1", "remarketing"]

    assert [job["message"] for job in (await get(tenant, "queue"))["results"]] == order
    await change(tenant, whatsapp_queue_enabled=True)
    assert [call.text for call in await arrivals(gateway, account, 6)] == order


async def test_each_expected_time_is_the_one_before_plus_the_mean_gap(tenant):
    await tenant.account(whatsapp_delay_min=100, whatsapp_delay_max=300)
    first = await until(tenant, f"queue/{(await tenant.enqueue())['id']}", status="sent")
    answers = [await tenant.enqueue() for _ in range(2)]
    await campaign(tenant, 12)
    late = await tenant.enqueue(send_at=in_seconds(5 * HOUR))

    *jobs, last = await waiting_jobs(tenant)

    times = [seconds_of(job["scheduled_at"]) for job in jobs]
    assert 100 <= times[0] - seconds_of(first["sent_at"]) <= 300.1
    assert [b - a for a, b in pairwise(times)] == pytest.approx([200] * 13, abs=0.01)
    assert [seconds_of(job["scheduled_at"]) for job in answers] == pytest.approx(
        times[:2], abs=0.01
    )
    assert last["scheduled_at"] == late["scheduled_at"]
    assert (await get(tenant, "queue", status="pending", page=2))["results"] == [*jobs[10:], last]
    assert await get(tenant, f"queue/{jobs[7]['id']}") == jobs[7]


async def test_the_list_is_filtered_and_paged_and_the_stats_agree(tenant, gateway):
    account = await tenant.account()
    number, absent = fresh_number(), fresh_number()
    await gateway.not_on_whatsapp(absent)
    await tenant.enqueue("sent", number=number)
    await tenant.enqueue("failed", number=absent)
    await until(tenant, "queue/stats", sent=1, failed=1)
    dropped = await tenant.enqueue("cancelled", send_at=in_seconds(HOUR), kind="due_notice")
    data(await tenant.api.delete(f"/whatsapp/queue/{dropped['id']}"))
    await tenant.enqueue("pending", number=number, send_at=in_seconds(HOUR))
    sale = await campaign(tenant, 3, send_at=in_seconds(2 * HOUR))
    await tenant.schedule(await tenant.ticket(account), after=HOUR)

    async def listed(**query):
        page = await get(tenant, "queue", **query)
        return [job["message"] for job in page["results"]], page["meta"]["total"]

    everything = ["pending", "0", "1", "2", "cancelled", "failed", "sent"]
    assert await listed() == (everything, 7)
    for page in range(1, 5):
        assert await listed(page=page, limit=3) == (everything[3 * page - 3 : 3 * page], 7)
    for status in ("sent", "failed", "cancelled"):
        assert await listed(status=status) == ([status], 1)
    assert await listed(status="pending") == (everything[:4], 4)
    assert await listed(status="paused") == ([], 0)
    assert await listed(number=f"({number[2:4]}) {number[4:]}") == (["pending", "sent"], 2)
    assert await listed(number=number, status="sent") == (["sent"], 1)
    assert await listed(kind="due_notice") == (["cancelled"], 1)
    assert await listed(campaign_id=sale["id"], limit=2) == (["0", "1"], 3)
    assert await listed(campaign_id=sale["id"], kind="individual") == ([], 0)
    counts = {"pending": 4, "processing": 0, "paused": 0, "sent": 1, "failed": 1, "cancelled": 1}
    counts |= {"total": 7, "queue_paused": False, "pause_reason": None}
    assert includes(await get(tenant, "queue/stats"), counts)
    assert includes(await post(tenant, "queue/pause"), {"pending": 0, "paused": 4})
    assert await listed(status="paused") == (everything[:4], 4)
    assert await listed(status="pending") == ([], 0)


async def test_a_campaign_reports_the_rows_that_it_rejects(tenant):
    await tenant.account(whatsapp_queue_enabled=False)
    recipients = [{"number": fresh_number()}, {"number": "12"}, {"number": int(fresh_number())}]

    report = await post(tenant, "campaigns", name="Sale", message="Hi", recipients=recipients)

    [rejected] = report["rejected"]
    assert (report["accepted"], rejected["row"], rejected["number"]) == (2, 2, "12")
    assert rejected["reason"]
    jobs = await waiting_jobs(tenant)
    assert [(job["kind"], job["campaign_id"]) for job in jobs] == [("marketing", report["id"])] * 2


async def test_only_a_waiting_job_of_ones_own_can_be_deleted(tenant):
    account = await tenant.account(whatsapp_queue_enabled=False)
    path = f"/whatsapp/queue/{(await tenant.enqueue())['id']}"
    chat = await tenant.schedule(await tenant.ticket(account), after=HOUR)
    assert refusal(await tenant.client("colleague").delete(path)) == (404, "notPending")

    job = data(await tenant.api.delete(path))

    assert (job["status"], job["cancel_reason"]) == ("cancelled", "agent")
    for other in (path, "/whatsapp/queue/unknown", f"/whatsapp/queue/{chat['_id']}"):
        assert refusal(await tenant.api.delete(other)) == (404, "notPending")
    assert refusal(await tenant.api.get(f"/whatsapp/queue/{chat['_id']}")) == (404, "notFound")


async def test_a_clear_of_over_500_spares_scheduled_chats_and_later_jobs(tenant, gateway):
    account, socket = await tenant.account(whatsapp_queue_enabled=False), await tenant.listen()
    chat = await tenant.schedule(await tenant.ticket(account), after=HOUR)
    await campaign(tenant, 1100)
    await tenant.enqueue(send_at=in_seconds(HOUR))

    assert await post(tenant, "queue/clear") == {"cleared": 1101}

    assert includes(await get(tenant, "queue/stats"), {"cancelled": 1101, "paused": 0})
    assert await post(tenant, "queue/clear") == {"cleared": 0}
    await change(tenant, whatsapp_queue_enabled=True)
    await tenant.enqueue("Later", kind="marketing")
    await socket.wait_for("whatsapp_job_updated", status="sent")
    assert [call.text for call in await gateway.calls(account.instance)] == ["Later"]
    [kept] = data(await tenant.api.get("/scheduled-messages/mine?status=pending"))["results"]
    assert kept["_id"] == chat["_id"]
    changes = socket.named("whatsapp_queue_changed", account_id="main")
    assert [frame["data"]["reason"] for frame in changes][:2] == ["campaign", "clear"]
    assert len(socket.received) < 20
