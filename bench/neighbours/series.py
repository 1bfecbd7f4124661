"""Runs the chosen scenarios one after another, and prints their tables."""

import resource
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from bench import rig
from bench.figures import table
from bench.neighbours import cost, report, trial
from bench.neighbours.scenarios import SCENARIOS
from recado.devstack.process import together
from recado.devstack.service import SERVICES

COST = "cost"
NAMES = (*SCENARIOS, COST)
OPEN_FILES = 65_536


@asynccontextmanager
async def _fresh_stack() -> AsyncIterator[rig.Rig]:
    with tempfile.TemporaryDirectory(prefix="recado-bench-") as directory:
        async with rig.started(Path(directory), senders=1) as bench:
            try:
                yield bench
            finally:
                # The data is about to be deleted, so no service need finish a tenant's backlog.
                await together(*(bench.stack.service(name).kill() for name in SERVICES))


async def _scenarios(names: Sequence[str], scale: int) -> None:
    waiting, rows = deque(names), []
    print(f"\n| {' | '.join(report.HEADER)} |", flush=True)
    while waiting:
        # A stack that does not come to rest would spoil every later row, so it is replaced.
        async with _fresh_stack() as bench:
            while waiting:
                name = waiting.popleft()
                result = await trial.run(bench, SCENARIOS[name], scale)
                rows.append(report.row(name, result))
                print(f"| {' | '.join(rows[-1])} |", flush=True)
                if result.trouble:
                    break
    print(f"\nAt scale {scale}:")
    table(report.HEADER, rows)


async def run(names: Sequence[str], scale: int) -> None:
    # The services inherit this, and need a file for each of the noisy tenant's connections.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
    if chosen := [name for name in SCENARIOS if name in names]:
        await _scenarios(chosen, scale)
    if COST in names:
        # On a used stack, Postgres's CPU would include the vacuuming of what the others stored.
        async with _fresh_stack() as bench:
            table(cost.HEADER, await cost.run(bench))
