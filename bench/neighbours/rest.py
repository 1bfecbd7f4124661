"""Waits until the stack has finished what it was given."""

import asyncio
import time

import psutil

from bench.rig import Rig
from recado.devstack.process import together
from recado.devstack.service import SERVICES

PATIENCE_SECONDS = 40
SAMPLE_SECONDS = 0.5
IDLE_CORES = 0.15
_UNFINISHED = """
SELECT EXISTS (SELECT FROM outbox) OR EXISTS (
    SELECT FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND xact_start < now() - interval '0.2 s'
)
"""


class Restless(RuntimeError):
    """The stack is unfit for another measurement."""


def dead(rig: Rig) -> list[str]:
    return [name for name in SERVICES if not rig.stack.service(name).running]


async def restart_the_dead(rig: Rig) -> None:
    await together(*(rig.stack.service(name).start() for name in dead(rig)))


async def settle(rig: Rig) -> None:
    """Work for a caller that has hung up shows in no table, so this watches the CPU too."""
    pids = {name: rig.stack.service(name).pid for name in SERVICES}
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if names := dead(rig):
            raise Restless(f"{names[0]} is down")
        try:
            before = sum(rig.cpu(pids).values())
            await asyncio.sleep(SAMPLE_SECONDS)
            cores = (sum(rig.cpu(pids).values()) - before) / SAMPLE_SECONDS
        except psutil.NoSuchProcess:
            continue
        if cores < IDLE_CORES and not dead(rig) and not await rig.sql(_UNFINISHED):
            return
    raise Restless(f"still busy after {PATIENCE_SECONDS} s")
