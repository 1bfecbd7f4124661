"""Kafka and Postgres go away and come back, and nobody restarts a service."""

import asyncio
from contextlib import suppress

import httpx
import pytest

from tests.faults.lines import PATIENCE, fate
from tests.support.tenant import data, fresh_number, refusal
from tests.support.topics import read_topic
from tests.support.waiting import eventually


async def test_without_kafka_rest_accepts_and_the_backlog_later_keeps_the_pace(stack, new_line):
    line = await new_line(whatsapp_delay_min=0.2, whatsapp_delay_max=0.3)
    socket = await line.tenant.listen()
    await stack.infrastructure.kafka.kill()
    ids = [(await line.tenant.enqueue(str(n)))["id"] for n in range(7)]
    data(await line.tenant.api.delete(f"/whatsapp/queue/{ids[3]}"))

    await stack.infrastructure.kafka.start()
    await socket.wait_for("whatsapp_job_updated", id=ids[-1], status="sent", timeout=PATIENCE)
    assert await line.texts() == ["0", "1", "2", "4", "5", "6"]
    assert await line.least_gap() >= 0.2
    first = socket.ready["seq"] + 1
    seqs = [frame["seq"] for frame in socket.received]
    assert seqs == list(range(first, first + len(seqs)))


@pytest.mark.parametrize("how", ["killed", "frozen"])
async def test_without_postgres_rest_answers_503_and_commands_wait(stack, new_line, how):
    line, postgres = await new_line(), stack.infrastructure.postgres
    tenant = line.tenant
    job = {"number": fresh_number(), "message": "rest"}

    def post():
        headers = {"Idempotency-Key": "once"}
        return tenant.api.post("/whatsapp/send-message", json=job, headers=headers)

    async with read_topic(stack, "dead-letters") as dead_letters:
        if how == "killed":
            await postgres.kill()
        else:
            postgres.freeze()
        for id in ("a", "b", "c"):
            await tenant.command(
                "EnqueueMessage", job | {"userId": "agent", "id": id, "message": id}
            )
        for answer in await asyncio.gather(post(), tenant.api.get("/whatsapp/queue/stats")):
            assert refusal(answer) == (503, "unavailable")
            assert int(answer.headers["Retry-After"]) > 0

        postgres.thaw()
        await postgres.start()
        await line.until("c", "sent")

        async def accepted():
            return data(await post())

        await line.until((await eventually(accepted, timeout=PATIENCE))["id"], "sent")
        texts = await line.texts()
        assert sorted(texts) == ["a", "b", "c", "rest"]
        assert [text for text in texts if text != "rest"] == ["a", "b", "c"]
        assert await dead_letters.getmany(timeout_ms=200) == {}


async def test_services_that_start_before_their_servers_wait_for_them(stack, new_line):
    line = await new_line()
    data(await line.tenant.api.post("/whatsapp/queue/pause"))
    waiting = await line.tenant.enqueue("before")
    await asyncio.gather(*(process.kill() for process in stack.processes))

    services = [replicas[0] for replicas in stack.replicas.values()]
    for service in services:
        service.spawn()
    for service in services:
        await eventually(lambda service=service: is_alive(service), timeout=PATIENCE)
        assert not await service.is_ready()
    await stack.infrastructure.kafka.start()
    await stack.infrastructure.postgres.start()
    await asyncio.gather(*(service.wait_ready() for service in services))
    await stack.gateway_process.start()

    await line.tenant.command("ResumeQueue", {"userId": "agent"})
    assert fate(await line.until(waiting["id"], "sent")) == "sent"
    assert await line.texts() == ["before"]


async def is_alive(service):
    assert service.running, service.log_tail()
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        with suppress(httpx.TransportError):
            return (await client.get(f"{service.url}/healthz")).is_success
    return False
