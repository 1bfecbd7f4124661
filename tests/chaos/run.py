"""One fault run, from an empty directory to its history."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, suppress
from random import Random

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.infrastructure import Infrastructure
from recado.devstack.service import SERVICES
from recado.runtime.kafka.closed_connections import treat_closed_as_broken
from tests.chaos.callers import Rest, Socket, Topics
from tests.chaos.desks import open_desks
from tests.chaos.ending import drain, hear_out, hear_out_hosts, read_ending
from tests.chaos.faults import Faults, order
from tests.chaos.history import History
from tests.chaos.hosts import FEEDS, open_endpoints, poll_feed
from tests.chaos.load import run_load
from tests.chaos.receiver import HOST
from tests.chaos.stories import Stories
from tests.support.stacks import quick_stack

SEND_TIMEOUT_SECONDS = 4
STALE_CLAIM_SECONDS = 7
RETRY_BASE_SECONDS = 0.3
SETTINGS = {
    "RECADO_SEND_TIMEOUT_SECONDS": str(SEND_TIMEOUT_SECONDS),
    "RECADO_STALE_CLAIM_SECONDS": str(STALE_CLAIM_SECONDS),
    "RECADO_RETRY_BASE_SECONDS": str(RETRY_BASE_SECONDS),
    "RECADO_WEBHOOK_HOSTS": HOST,
    "RECADO_WEBHOOK_RETRY_SECONDS": str(RETRY_BASE_SECONDS),
    "RECADO_KAFKA_PARTITIONS": "6",
    "RECADO_SWEEP_SECONDS": "5",
}
# How long the callers may go on after the last fault with nothing new to show.
STUCK_SECONDS = 90
RECEIPT_SHARE = 0.05


def new_history():
    return History(SEND_TIMEOUT_SECONDS, STALE_CLAIM_SECONDS, 2 * RETRY_BASE_SECONDS)


async def run(directory, history, plan, say):
    """Fills in `history`, and returns what `recado replay --check` did."""
    seed, messages = plan.seed, plan.messages
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # It logs each refused connection.
    treat_closed_as_broken()  # The callers use aiokafka under uvloop too.
    async with AsyncExitStack() as cleanup:
        enter = cleanup.enter_async_context

        def in_background(work):
            cleanup.callback(asyncio.create_task(work).cancel)

        def died(process):
            history.surprises.append(f"{process.name} died by itself; see {process.log_path}")

        say("Starting Postgres, Kafka and two replicas of each service")
        layout = {"standby": plan.standby, "three_brokers": plan.three_brokers}
        servers = await enter(Infrastructure(directory / "servers", own_processes=True, **layout))
        options = {"replicas": dict.fromkeys(SERVICES, 2), "restart": True, "on_restart": died}
        settings = SETTINGS | {"RECADO_REPLY_READ_SECONDS": str(plan.reply_read)}
        stack = await enter(quick_stack(directory, servers, environment=settings, **options))
        gateway = await enter(GatewayControl(stack.gateway_url))
        # With instant answers, a fault would seldom find a sender in the middle of a call.
        await gateway.configure(
            latency_seconds=0.02, webhook_retry_seconds=1, webhook_jitter_seconds=0.2
        )
        rest, topics = await enter(Rest(stack, history)), await enter(Topics(stack, history))
        desks, probes = await open_desks(stack, gateway, rest, history, messages)
        everyone = [*desks, *probes]
        sockets = [Socket(stack, desk, history) for desk in everyone]
        for socket in sockets:
            in_background(socket.follow())
        in_background(_send_receipts(gateway, Random(f"receipts {seed}")))
        admins, hosts_rng = {desk.tenant: desk for desk in desks}, Random(f"hosts {seed}")
        receivers = await open_endpoints(enter, rest, history, admins, hosts_rng)
        for tenant, types in FEEDS:
            in_background(
                poll_feed(rest, history, admins[tenant], types, Random(hosts_rng.random()))
            )
        calm = asyncio.Event()
        misbehaving = asyncio.gather(*(receiver.misbehave(until=calm) for receiver in receivers))
        cleanup.callback(misbehaving.cancel)
        stories = Stories(history, desks, rest, topics, gateway, plan.reply_read)

        async def send_probes():
            tags = await asyncio.gather(*(stories.probe(desk, Random(0)) for desk in probes))
            return zip(probes, tags, strict=True)

        say(f"Sending {messages:,} messages through {len(plan.faults)} faults")
        injector = Faults(stack, gateway, history, plan, desks, send_probes)
        load = asyncio.create_task(
            run_load(
                stories,
                history,
                desks,
                Random(f"load {seed}"),
                messages=messages,
                progress=injector.progress,
            )
        )
        cleanup.callback(load.cancel)
        await injector.run(Random(f"faults {seed}"))
        say("The faults are over; waiting for the last answers")
        await _finish(load, history)
        await gateway.clear_faults()
        calm.set()
        await misbehaving
        calm_since = time.time()

        say("Draining the queues")
        await asyncio.gather(*(drain(rest, history, desk) for desk in everyone))
        say("Reading how each message ended")
        await read_ending(stack, rest, gateway, history, everyone)
        await hear_out(history, sockets)
        history.heard_until = time.time()
        say("Replaying the log")
        replay = await stack.cli("replay", "--check", timeout=600)
        say("Waiting for the last deliveries")
        await hear_out_hosts(history, calm_since)
        return replay


async def _finish(load, history):
    """A caller who is never answered is left for the checker to report."""
    heard, moved_at = 0, time.monotonic()
    while time.monotonic() - moved_at < STUCK_SECONDS:
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(load), 1)
        if heard != len(history.events):
            heard, moved_at = len(history.events), time.monotonic()
    history.surprises.append(f"callers still waited {STUCK_SECONDS} s after the last event")
    load.cancel()
    return None


async def _send_receipts(gateway, rng):
    cursor = 0
    while True:
        await asyncio.sleep(1)
        for call in await order(gateway.received, after=cursor):
            cursor = call.cursor
            if rng.random() < RECEIPT_SHARE:
                status = rng.choice(("DELIVERY_ACK", "READ"))
                await order(gateway.receipt, call.instance, call.gateway_id, status)
