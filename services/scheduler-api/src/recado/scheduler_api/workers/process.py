"""Runs a function in a worker process, which is killed if its caller is cancelled."""

import os
import resource
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from anyio import CapacityLimiter, to_process

from recado.contracts.limits import MIB
from recado.scheduler_api.workers.json_bodies import too_many_values

T = TypeVar("T")

# The largest media body, or a list of 32 MiB with one emoji in it, takes about 300 MiB.
MOST_BYTES = 384 * MIB
_LOWEST_PRIORITY = 19


async def run(work: Callable[[], T]) -> T:
    """Admission limits how many workers run at once, so anyio's shared limiter is not used."""
    return await to_process.run_sync(
        _within_limits, work, cancellable=True, limiter=CapacityLimiter(1)
    )


def _within_limits(work: Callable[[], T]) -> T:
    os.setpriority(os.PRIO_PROCESS, 0, _LOWEST_PRIORITY)
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    with suppress(MemoryError):
        return work()
    raise too_many_values()
