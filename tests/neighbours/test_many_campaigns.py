"""An account's own row does not grow with its campaigns, and their order and times stay right."""

import asyncpg

from tests.campaigns.queues import CAMPAIGNS, when
from tests.support.tenant import in_seconds
from tests.support.waiting import eventually


async def account_row(queue):
    connection = await asyncpg.connect(queue.tenant.stack.database_url)
    try:
        sql = "SELECT state FROM account WHERE tenant = $1"
        return await connection.fetchval(sql, queue.tenant.id)
    finally:
        await connection.close()


async def test_many_campaigns_leave_in_order_and_past_those_that_are_paused(stack, make_queue):
    queue = await make_queue(stack)
    await queue.pause()

    async def has_been_read():
        return b'"read_at"' in await account_row(queue)

    # The monitor's first check and read add fields of their own to the row.
    await eventually(has_been_read)
    campaigns, sizes = [], []
    for n in range(60):
        kind = "due_notice" if n % 10 == 9 else "marketing"
        campaigns.append(await queue.campaign(2, f"{n}.{{{{n}}}}", kind=kind))
        if n % 4 == 0:
            await queue.act(campaigns[-1], "pause")
        sizes.append(len(await account_row(queue)))
    assert sizes[-1] < sizes[10] + 100

    def texts(numbers):
        return [f"{n}.{row}" for n in numbers for row in (1, 2)]

    running = [*range(9, 60, 10), *(n for n in range(60) if n % 4 and n % 10 != 9)]
    listed = await queue.jobs() + await queue.jobs(page=2)
    assert [job["message"] for job in listed] == texts([*running, *range(0, 60, 4)])
    await queue.resume()
    assert await queue.texts(90) == texts(running)
    await queue.stats(pending=0, paused=30)
    await queue.act(campaigns[8], "resume")
    assert (await queue.texts(92))[90:] == texts([8])


async def test_each_listed_campaign_finishes_with_its_last_row(stack, make_queue):
    queue = await make_queue(stack)
    await queue.set(whatsapp_delay_min=10, whatsapp_delay_max=10, daily_cap=7)
    start = in_seconds(3600)
    reports = [await queue.campaign(40, send_at=start) for _ in range(30)]
    listed = (await queue.get(CAMPAIGNS, limit=100))["results"][::-1]
    assert [it["expected_finish"] for it in listed] == [it["expected_finish"] for it in reports]
    for report in reports[::7]:
        last = await queue.get(f"/whatsapp/queue/{report['id']}-40")
        assert when(last["scheduled_at"]) == when(report["expected_finish"])
    last_page = await queue.jobs(page=12)
    assert last_page[-1]["id"] == f"{reports[-1]['id']}-40"
    assert len(await queue.jobs(campaign_id=reports[20]["id"])) == 40


async def test_a_repaired_line_of_a_half_sent_campaign_still_leaves(make_stack, make_queue):
    stack = await make_stack(replicas={"notifier": 0})
    queue = await make_queue(stack)
    await queue.set(daily_cap=3)
    campaign = await queue.campaign(6)
    await queue.progress(campaign, sent=3)
    connection = await asyncpg.connect(stack.database_url)
    await connection.execute("DELETE FROM campaign_sub_queue")
    await connection.close()
    assert "rebuilt 1 row" in (await stack.cli("replay")).stdout
    await queue.set(daily_cap=None)
    await queue.progress(campaign, sent=6)
