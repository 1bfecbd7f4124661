"""Runs the benchmark, or some of its parts, and prints the tables of docs/performance.md."""

import argparse
import gc
import os
import platform
import tempfile
from collections.abc import Sequence
from pathlib import Path

import psutil
import uvloop

from bench import (
    cloud,
    everyday,
    features,
    idle,
    intake,
    large,
    peers,
    plot,
    race,
    recovery,
    rig,
    sockets,
    storage,
    supervision,
    webhooks,
)
from bench.figures import Sheet
from bench.neighbours import series

ON_THEIR_OWN = ("neighbours", "storage", "recovery", "supervision", "cloud")
_ON_ONE_STACK = ("idle", "race", "features", "everyday", "intake", "sockets", "webhooks", "large")
PARTS = (*_ON_ONE_STACK, *ON_THEIR_OWN)


async def main(options: argparse.Namespace) -> None:
    parts = options.parts or PARTS
    memory = psutil.virtual_memory().total / 2**30
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, {memory:.0f} GiB,",
        f"Python {platform.python_version()}",
    )
    if set(parts) - set(ON_THEIR_OWN):
        await on_one_stack(parts, options)
    if "neighbours" in parts:
        await series.run(options.only, options.scale)
    sized = {"storage": (storage.run, options.stored), "recovery": (recovery.run, options.lost)}
    sized["supervision"] = supervision.run, options.stored
    sized["cloud"] = cloud.run, options.seconds
    for run, size in (sized[name] for name in parts if name in sized):
        sheet = Sheet()
        with tempfile.TemporaryDirectory(prefix="recado-bench-") as directory:
            await run(Path(directory), sheet, size)
        sheet.print()


async def on_one_stack(parts: Sequence[str], options: argparse.Namespace) -> None:
    rounds, sheet = options.rounds, Sheet()
    with tempfile.TemporaryDirectory(prefix="recado-bench-") as directory:
        async with rig.started(Path(directory)) as bench:
            accounts = await bench.accounts(race.BURST.accounts, tenants=options.tenants)
            if "idle" in parts:
                await idle.run(bench, sheet)
            if "race" in parts:
                result = await race.run(bench, accounts, rounds, with_peers=not options.alone)
                if options.plot:
                    plot.draw(result, options.plot)
            if "features" in parts:
                await features.run(bench)
            if "everyday" in parts:
                await everyday.run(bench)
            if "intake" in parts:
                await intake.run(bench, sheet, accounts, rounds)
            if "sockets" in parts:
                await sockets.run(bench, sheet, rounds)
            if "webhooks" in parts:
                await webhooks.run(bench, sheet, rounds)
            if "large" in parts:
                await large.run(bench, sheet, accounts, rounds)
    sheet.print()


parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--tenants", type=int, default=rig.TENANTS, help="that the accounts belong to")
parser.add_argument("--alone", action="store_true", help="race without the peers")
parser.add_argument("--plot", type=Path, help="where to draw the race")
parser.add_argument(
    "--only",
    type=lambda names: names.split(","),
    default=series.NAMES,
    help=f"for neighbours, with commas between: any of {', '.join(series.NAMES)}",
)
parser.add_argument("--scale", type=int, default=10, help="multiplies a noisy neighbour's requests")
parser.add_argument("--stored", type=int, default=1_000_000, help="for storage and supervision")
parser.add_argument("--lost", type=int, default=72_000, help="sends since the dump, for recovery")
parser.add_argument("--seconds", type=int, default=60, help="of sending at each rate, for cloud")
arguments = parser.parse_args()
if unknown := set(arguments.only) - set(series.NAMES):
    parser.error(f"there is no scenario {min(unknown)}")
if arguments.scale < 1:
    parser.error("--scale must be at least 1")
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {min(unknown)}")
if not arguments.alone and "race" in (arguments.parts or PARTS):
    peers.install()
gc.set_threshold(200_000, 100, 100)  # A pause of this process would count against the contender.
uvloop.run(main(arguments))
