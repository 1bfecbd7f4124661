import asyncio
from secrets import token_hex

import asyncpg

from bench import disk
from recado.devstack.gateway.control import GatewayControl
from recado.store.packing import LEAST_BYTES
from tests.campaigns.queues import Queue
from tests.replies.webhooks import deliver, receipt
from tests.support.waiting import eventually

MESSAGES = 400


async def test_a_sent_and_read_message_to_a_new_contact_keeps_under_2_kb(make_stack, make_tenant):
    """Each event has a transaction to itself, as at a gentle load, which takes the most room."""
    stack = await make_stack()
    tenant = await make_tenant(stack)
    connection = await asyncpg.connect(stack.database_url)
    async with GatewayControl(stack.gateway_url) as gateway:
        queue = Queue(tenant, await tenant.account(), gateway)
        before = await disk.sizes(connection, compacted=True)
        for _ in range(MESSAGES):
            await tenant.enqueue(token_hex(80))
        await queue.stats(sent=MESSAGES)
        jobs = await asyncio.gather(*(queue.jobs(page=n + 1) for n in range(MESSAGES // 100)))
        for status in ("DELIVERY_ACK", "READ"):
            await deliver(queue, *(receipt(job, status) for page in jobs for job in page))
        assert len(jobs[0][0]["message"]) == 160
        history = await queue.get(f"/whatsapp/queue/{jobs[0][0]['id']}/history")

        async def is_packed():
            loose = "SELECT coalesce(sum(octet_length(lines)), 0) FROM log WHERE NOT is_packed"
            return await connection.fetchval(loose) < LEAST_BYTES

        await eventually(is_packed)
        after = await disk.sizes(connection, compacted=True)
        await connection.close()

        assert disk.kept_for_good(disk.grown(before, after, MESSAGES)) < 2000
        assert len(history["results"]) == 5
        assert await queue.get(f"/whatsapp/queue/{jobs[0][0]['id']}/history") == history
    assert (await stack.cli("replay", "--check")).returncode == 0
