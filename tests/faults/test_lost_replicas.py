"""Replicas that are killed, frozen or replaced while they work."""

import asyncio
import itertools
import uuid
from contextlib import suppress

import httpx

from tests.faults.lines import fate
from tests.support.tenant import fresh_number

GAP = {"whatsapp_delay_min": 0.2, "whatsapp_delay_max": 0.2}


async def spoil_and_enqueue(line, kind, **options):
    await line.spoil(kind, **options)
    return [(await line.tenant.enqueue(text))["id"] for text in ("first", "second")]


async def only_sender(stack, line):
    """Stops the second sender, so that every claim is the first one's."""
    holder, other = stack.replicas["whatsapp-sender"]
    await other.terminate()
    await line.send()
    return holder, other


async def test_a_sender_killed_in_a_call_leaves_it_proven_or_unconfirmed(stack, new_line, gateway):
    await gateway.configure(webhook_copies=0)
    arrived, dropped, moved, idle = await asyncio.gather(*(new_line(**GAP) for _ in range(4)))
    holder, other = await only_sender(stack, idle)
    jobs = await asyncio.gather(
        spoil_and_enqueue(arrived, "hang", sent=True), spoil_and_enqueue(dropped, "hang")
    )
    await moved.spoil("hang")
    before_the_move = await moved.tenant.enqueue("Hello", number=(number := fresh_number()))
    await asyncio.gather(arrived.in_a_call(), dropped.in_a_call(), moved.in_a_call())
    await holder.kill()
    # The same words from the account's next phone say nothing of the call to its last one.
    await gateway.inbound((await moved.tenant.account()).instance, number, "Hello", from_me=True)
    await other.start()

    outcomes = zip((arrived, dropped), jobs, ("sent", "unconfirmed"), strict=True)
    for line, (first, second), expected in outcomes:
        await line.until(second, "sent")
        assert fate(await line.job(first)) == expected
        assert await line.texts() == ["first", "second"]
        assert await line.least_gap() >= 0.2
    assert fate(await moved.until(before_the_move["id"], "sent", "failed")) == "unconfirmed"


async def test_a_sender_frozen_past_its_claim_repeats_nothing_on_waking(stack, new_line, gateway):
    await gateway.configure(history=False, webhook_copies=0)
    line, idle = await asyncio.gather(new_line(**GAP), new_line())
    holder, other = await only_sender(stack, idle)
    first, second = await spoil_and_enqueue(line, "late", seconds=2)
    await line.in_a_call()
    holder.freeze()
    await other.start()
    await line.until(second, "sent")
    assert fate(await line.job(first)) == "unconfirmed"

    holder.thaw()
    await other.terminate()
    assert fate(await line.send("third")) == "sent"
    assert await line.texts() == ["first", "second", "third"]
    assert await line.least_gap() >= 0.2
    # It may or may not read the answer that was waiting for it before its timeout fires.
    assert fate(await line.job(first)) in ("sent", "unconfirmed")


async def test_accounts_flow_while_a_killed_dispatcher_and_sender_stay_down(stack, new_line):
    lines = await asyncio.gather(*(new_line() for _ in range(8)))
    for name in ("dispatcher", "whatsapp-sender"):
        await stack.service(name).kill()
    jobs = await asyncio.gather(*(line.send() for line in lines))
    assert {fate(job) for job in jobs} == {"sent"}
    assert [await line.texts() for line in lines] == [["Hello"]] * 8


async def test_a_rolling_restart_under_load_fails_nothing(stack, new_line, gateway):
    # Every sender is stopped in the middle of calls, and nothing could prove one afterwards.
    await gateway.configure(history=False, webhook_copies=0, latency_seconds=0.3)
    pace = {"whatsapp_delay_min": 0.02, "whatsapp_delay_max": 0.02}
    lines = await asyncio.gather(*(new_line(**pace) for _ in range(6)))
    restarted = asyncio.Event()

    async def keep_sending(line):
        clients = itertools.cycle([line.tenant.client(replica=n) for n in (0, 1)])
        ids = []
        while not restarted.is_set():
            ids.append(await insist(clients, {"number": fresh_number(), "message": str(len(ids))}))
            await asyncio.sleep(0.3)
        return ids

    async def restart(replicas):
        for replica in replicas:
            assert await replica.terminate() == 0, replica.log_tail()
            await replica.start()

    load = asyncio.gather(*map(keep_sending, lines))
    try:
        await asyncio.gather(*(line.in_a_call() for line in lines))
        await asyncio.gather(*map(restart, stack.replicas.values()))
    finally:
        restarted.set()
        accepted = await load

    for line, ids in zip(lines, accepted, strict=True):
        await line.until(ids[-1], "sent", "failed")
        assert {fate(await line.job(id)) for id in ids} == {"sent"}
        assert await line.texts() == [str(n) for n in range(len(ids))]
        assert await line.least_gap() >= 0.02


async def insist(clients, job):
    """As a load balancer would, it tries the other replica when one is not there."""
    headers = {"Idempotency-Key": uuid.uuid4().hex}
    async with asyncio.timeout(60):
        while True:
            with suppress(httpx.TransportError):
                answer = await next(clients).post(
                    "/whatsapp/send-message", json=job, headers=headers
                )
                if answer.status_code != 503:
                    return answer.raise_for_status().json()["data"]["id"]
            await asyncio.sleep(0.05)
