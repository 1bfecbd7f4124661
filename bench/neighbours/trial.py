"""Runs one scenario: its preparation, its noise, and the return to rest."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp

from bench.neighbours import rest
from bench.neighbours.noisy import Noisy
from bench.neighbours.scenarios import Noise, Scenario
from bench.neighbours.timing import Timings, plan_for, time_during
from bench.neighbours.watchdog import Watchdog
from bench.rig import Account, Rig, each, until
from recado.devstack.errors import StackError

NOISE_SECONDS = 20
# These are how a refusing, dead or stalled service shows to the steps around the noise.
MISHAPS = (RuntimeError, aiohttp.ClientError, TimeoutError, StackError)


@dataclass
class Trial:
    noisy: Noisy
    watchdog: Watchdog
    timings: Timings = field(default_factory=lambda: Timings({}, {}))
    # The services that ended without the watchdog.
    crashed: set[str] = field(default_factory=set)
    # Why the scenario was not timed, or why the stack did not come to rest after it.
    trouble: str | None = None


async def _bounded(noise: Noise) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(NOISE_SECONDS):
            await noise()


async def run(rig: Rig, scenario: Scenario, scale: int) -> Trial:
    await rig.gateway("reset/0")
    (account,) = await rig.accounts(1)
    plan = await plan_for(rig, scenario.extra, account)
    http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    # The preparation and the aftermath are the noisy tenant's doing too, so both are watched.
    with Watchdog(rig.stack) as watchdog:
        trial, stage = Trial(Noisy(rig, http, account, scale), watchdog), "not timed"
        try:
            async with http:
                noise = await scenario.prepare(trial.noisy)
                await rest.settle(rig)
                trial.timings = await time_during(plan, lambda: _bounded(noise))
            stage = "afterwards"
            trial.crashed = set(rest.dead(rig)) - watchdog.killed
            await rest.restart_the_dead(rig)
            await each(trial.noisy.accounts, lambda it: _pause(rig, it), 4)
            await rest.settle(rig)
        except MISHAPS as error:
            trial.trouble = f"{stage}: {(str(error) or repr(error)).splitlines()[0]}"
            trial.crashed |= set(rest.dead(rig)) - watchdog.killed
    return trial


async def _pause(rig: Rig, account: Account) -> None:
    """Otherwise its sends would go on into the next scenario. A busy tenant may be refused."""

    async def paused() -> bool:
        with suppress(RuntimeError):
            return bool(await rig.raw(account, "POST /whatsapp/queue/pause"))
        return False

    await until(paused, rest.PATIENCE_SECONDS, 0.5)
