"""Runs the quiet tenant's process for as long as a noise lasts."""

import asyncio
import json
import pickle
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count

from aiokafka.partitioner import DefaultPartitioner

from bench.neighbours import quiet
from bench.rig import Account, Rig
from recado.runtime.settings import KafkaSettings

ACCOUNTS = 8
LEAST_SECONDS = 5


@dataclass(frozen=True)
class Timings:
    """What never came took infinitely long."""

    milliseconds: dict[str, list[float]]
    failures: dict[str, int]


def _keys(rig: Rig, neighbour: Account) -> dict[str, bytes]:
    partitions = list(range(KafkaSettings(kafka_servers=rig.stack.kafka_servers).kafka_partitions))

    def partition(key: bytes) -> int:
        return int(DefaultPartitioner()(key, partitions, partitions))

    shared, _ = rig.command(neighbour, "PauseQueue")
    others = (key for n in count() if partition(key := b"%d" % n) != partition(shared))
    apart = next(others) if len(partitions) > 1 else shared
    return {"command to the gateway": apart, "on the same partition": shared}


async def plan_for(rig: Rig, extra: str | None, neighbour: Account) -> quiet.Plan:
    spare, *accounts = await rig.accounts(1 + ACCOUNTS, tenants=1)
    return quiet.Plan(
        api_url=rig.stack.api_url,
        gateway_url=rig.stack.gateway_url,
        notifier_url=rig.stack.notifier_url,
        kafka_servers=rig.stack.kafka_servers,
        commands_topic=f"{rig.stack.topic_prefix}commands",
        tenant=spare.tenant,
        tokens=[rig.token(it.tenant, it.owner) for it in accounts],
        extra=extra,
        extra_owner=spare.owner,
        extra_token=rig.token(spare.tenant, spare.owner),
        keys=_keys(rig, neighbour),
    )


async def time_during(plan: quiet.Plan, noise: Callable[[], Awaitable[object]]) -> Timings:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", quiet.__name__, stdin=pipe, stdout=pipe
    )
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        process.stdin.write(pickle.dumps(plan))
        # Its Kafka client may log lines of its own.
        while (line := await process.stdout.readline()) != b"warm\n":
            if not line:
                raise RuntimeError("The quiet tenant did not start.")
        await asyncio.gather(noise(), asyncio.sleep(LEAST_SECONDS))
    finally:
        process.stdin.close()
        output = await process.stdout.read()
        await process.wait()
    if process.returncode:
        raise RuntimeError("The quiet tenant's process failed.")
    return Timings(**json.loads(output.splitlines()[-1]))
