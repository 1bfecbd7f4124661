"""recado against its peers, in turns."""

from dataclasses import dataclass
from statistics import median

from bench import peers
from bench.figures import figure, spread, table
from bench.rig import Account, Rig
from bench.sending import Contender, Job, Run, measure, recado

BURST = Job(20_000, 2000)
SLOW_GATEWAY = Job(20_000, 2000, gateway_seconds=0.2)
STEADY = Job(2000, 2000, spread_seconds=10)
# Concurrency for BullMQ; batch size and workers for pg-boss. The warm-up tries each.
PEER_SETTINGS = {
    BURST: {"bullmq": [(50,), (200,), (1000,)], "pgboss": [(500, 8), (1000, 8), (250, 32)]},
    SLOW_GATEWAY: {"bullmq": [(1000,), (2000,)], "pgboss": [(1000, 8), (250, 32)]},
    STEADY: {"bullmq": [(200,)], "pgboss": [(200, 8), (200, 32)]},
}
NAMES = {"bullmq": "BullMQ", "pgboss": "pg-boss"}


@dataclass(frozen=True)
class Race:
    burst: dict[str, list[Run]]
    slow_gateway: dict[str, list[Run]]
    steady: dict[str, list[Run]]


async def run(rig: Rig, accounts: list[Account], rounds: int, *, with_peers: bool) -> Race:
    results = []
    async with rig.stack.infrastructure.temporary_database() as url:
        for job, options in PEER_SETTINGS.items():
            contenders = {"recado": recado(rig, accounts)}
            if job is BURST:
                await measure(rig, contenders["recado"], job)
                contenders["recado, one sender"] = recado(rig, accounts, senders=1)
            for engine, settings in options.items() if with_peers else ():
                contenders[NAMES[engine]] = await _best(rig, url, engine, settings, job)
            runs: dict[str, list[Run]] = {name: [] for name in contenders}
            for _ in range(rounds):
                for name, contender in contenders.items():
                    runs[name].append(await measure(rig, contender, job))
            results.append(runs)
    race = Race(*results)
    _report(race)
    return race


async def _best(
    rig: Rig, url: str, engine: str, settings: list[tuple[int, ...]], job: Job
) -> Contender:
    tried = {it: await measure(rig, peers.peer(rig, url, engine, *it), job) for it in settings}
    best = min(tried, key=lambda it: tried[it].p50_ms if job is STEADY else -tried[it].per_second)
    print(f"{engine} takes {best} for {job}", flush=True)
    return peers.peer(rig, url, engine, *best)


def _report(race: Race) -> None:
    rows = (
        ("20,000 due at once: sent per second", race.burst, "per_second"),
        ("The same, gateway takes 200 ms", race.slow_gateway, "per_second"),
        ("200 a second: lateness p50, ms", race.steady, "p50_ms"),
        ("200 a second: lateness p99, ms", race.steady, "p99_ms"),
    )
    table(
        ["Work", *race.burst],
        [
            [title, *(_cell(by_name.get(name, []), field) for name in race.burst)]
            for title, by_name, field in rows
        ],
    )
    table(
        ["CPU for each message, µs", "In all", "By process"],
        [[name, *_cpu(runs)] for name, runs in race.burst.items()],
    )


def _cell(runs: list[Run], field: str) -> str:
    return spread([getattr(run, field) for run in runs]) if runs else ""


def _cpu(runs: list[Run]) -> tuple[str, str]:
    names = runs[0].cpu_microseconds
    each = {name: median(run.cpu_microseconds[name] for run in runs) for name in names}
    ranked = sorted(each.items(), key=lambda item: -item[1])
    return figure(sum(each.values())), ", ".join(f"{name} {cost:.0f}" for name, cost in ranked)
