"""A standby takes over, and nobody acts."""

import asyncio
from functools import partial

from tests.campaigns.queues import gaps
from tests.faults.lines import fate
from tests.operations.support import recado
from tests.recovery.going_back import nothing_published, recovered
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.waiting import eventually


async def fates(queue):
    return {job["message"]: fate(job) for job in await queue.jobs() if job["message"] != "probe"}


async def test_what_left_in_the_last_moments_is_settled_and_does_not_leave_again(
    stack, new_queue, gateway
):
    """Each queue is one way of learning about a send that neither the standby nor Kafka has."""
    pair = stack.infrastructure.pair
    shown, in_a_call, by_command = await asyncio.gather(new_queue(), new_queue(), new_queue())
    blind = await new_queue(whatsapp_delay_min=1, whatsapp_delay_max=1)
    paced = await new_queue(whatsapp_delay_min=6, whatsapp_delay_max=6)
    for queue in (in_a_call, blind):
        await gateway.configure_instance(queue.instance, history=False, loses_webhooks=True)
    await blind.job(await blind.tenant.enqueue("probe"), status="sent")
    await gateway.fault("slow", in_a_call.instance, seconds=3)
    await pair.cut_off_standby()
    soon = {"send_at": in_seconds(1.5)}
    for text in ("twin", "twin", "third"):
        last = await shown.tenant.enqueue(text, number="5511970000001", **soon)
    await in_a_call.tenant.enqueue("slow", **soon)
    doubtful = await blind.tenant.enqueue("doubtful", **soon)
    await blind.tenant.enqueue("later", send_at=in_seconds(7))
    await paced.tenant.enqueue("known", send_at=in_seconds(3))

    async with nothing_published(stack):
        await shown.stats(sent=3)
        await blind.stats(sent=2)
        await in_a_call.stats(processing=1)
        job = {"userId": "agent", "number": fresh_number(), "message": "command"}
        await by_command.tenant.command("EnqueueMessage", job)
        await by_command.stats(sent=1)
        await paced.job(await paced.tenant.enqueue("lost"), status="sent")
        await pair.fail_over()

    async def cancel(queue, job):
        answer = await queue.api.delete(f"/whatsapp/queue/{job['id']}")
        return answer.status_code != 503 and answer

    for queue, job in ((blind, doubtful), (shown, last)):
        assert refusal(await eventually(partial(cancel, queue, job))) == (404, "notPending")
    await recovered(shown, in_a_call, by_command, blind)

    assert await shown.settled() == ["twin", "twin", "third"]
    assert await in_a_call.settled() == ["slow"]
    assert await by_command.settled() == ["command"]
    await blind.stats(sent=2, failed=1)
    assert await blind.texts() == ["probe", "doubtful", "later"]
    assert await fates(shown) == {"twin": "sent", "third": "sent"}
    assert await fates(in_a_call) == {"slow": "sent"}
    assert await fates(by_command) == {"command": "sent"}
    assert await fates(blind) == {"doubtful": "unconfirmed", "later": "sent"}
    assert gaps(await paced.received(2))[0] >= 6
    assert "no difference" in await recado(stack, "replay", "--check")


async def test_a_restart_that_lost_nothing_holds_no_queue_and_leaves_no_gap_in_a_socket(
    stack, new_queue
):
    queue = await new_queue()
    socket, postgres = await queue.tenant.listen(), stack.infrastructure.postgres

    await postgres.kill()
    await postgres.start()

    async def enqueue():
        job = {"number": fresh_number(), "message": "Hello"}
        return data(await queue.api.post("/whatsapp/send-message", json=job))

    await socket.wait_for(
        "whatsapp_job_updated", id=(await eventually(enqueue))["id"], status="sent"
    )
    frames = [(frame["event"], frame["seq"] - socket.ready["seq"]) for frame in socket.received]
    assert frames == [("whatsapp_job_updated", 1), ("whatsapp_job_updated", 2)]
