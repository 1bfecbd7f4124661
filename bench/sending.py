"""The core job, timed at the gateway: many messages due at once, or a steady stream of them."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from bench.figures import percentile
from bench.rig import Account, Rig, number, until

SETTLE_SECONDS = 0.5
SLOWEST_INTAKE_PER_SECOND = 4500


@dataclass(frozen=True)
class Job:
    messages: int
    accounts: int
    spread_seconds: float = 0
    gateway_seconds: float = 0


@dataclass(frozen=True)
class Loaded:
    """A contender that holds all the messages. Each text is "<id> <due, in Unix milliseconds>"."""

    first_due: float
    pids: dict[str, int]


@dataclass(frozen=True)
class Run:
    per_second: float
    p50_ms: float
    p99_ms: float
    cpu_microseconds: dict[str, float]


Contender = Callable[[Job], AbstractAsyncContextManager[Loaded]]


async def measure(rig: Rig, contender: Contender, job: Job) -> Run:
    await rig.gateway(f"reset/{job.gateway_seconds}")
    async with contender(job) as loaded:
        lead = loaded.first_due - time.time() - 0.4
        if lead < 0:
            raise RuntimeError("The messages fell due before they were all taken in.")
        await asyncio.sleep(lead)
        before = rig.cpu(loaded.pids)

        async def all_arrived() -> bool:
            return bool(await rig.gateway("count") >= job.messages)

        await until(all_arrived, job.spread_seconds + 300, 0.25)
        await asyncio.sleep(SETTLE_SECONDS)  # For the last outcomes, and for any repeat.
        after = rig.cpu(loaded.pids)
    seen = await rig.gateway("arrivals")
    ids = Counter(int(text.split()[0]) for _, text in seen["arrivals"])
    if ids != Counter(range(job.messages)) or seen["checks"] < job.messages:
        raise RuntimeError("Not every message arrived exactly once, after a connection check.")
    dues = [int(text.split()[1]) / 1000 for _, text in seen["arrivals"]]
    lateness = [(at - due) * 1000 for (at, _), due in zip(seen["arrivals"], dues, strict=True)]
    return Run(
        job.messages / (seen["arrivals"][-1][0] - min(dues)),
        percentile(lateness, 50),
        percentile(lateness, 99),
        {name: (after[name] - before[name]) * 1e6 / job.messages for name in after},
    )


def recado(rig: Rig, accounts: list[Account], senders: int = 2) -> Contender:
    @asynccontextmanager
    async def load(job: Job) -> AsyncIterator[Loaded]:
        await rig.use_senders(senders)
        first = int((time.time() + 1.5 + job.messages / SLOWEST_INTAKE_PER_SECOND) * 1000)
        commands = []
        for serial in range(job.messages):
            due = first + int(job.spread_seconds * 1000 * serial / job.messages)
            commands.append(
                rig.command(
                    accounts[serial % job.accounts],
                    "EnqueueMessage",
                    number=number(serial),
                    message=f"{serial} {due}",
                    send_at=datetime.fromtimestamp(due / 1000, UTC).isoformat(),
                )
            )
        await rig.apply(commands)
        await rig.at_rest()
        yield Loaded(first / 1000, rig.pids)
        await rig.at_rest()

    return load
