"""Sends messages through recado while its parts are killed and frozen, and checks the promises."""

import argparse
import shutil
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random

import msgspec
import uvloop

from tests.chaos.checker import check
from tests.chaos.history import History
from tests.chaos.losses import LAST_MOMENTS_SECONDS
from tests.chaos.plans import KINDS, REPLICATED, Plan, draw_faults
from tests.chaos.report import report
from tests.chaos.run import new_history, run

SHORT = {"messages": 2000, "faults": len(KINDS), "spacing": 1.0, "reply_read": 2}
LONG = {"messages": 50_000, "faults": 100, "spacing": 2.5, "reply_read": 30}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="fixes the load and the faults, but not their timing")
    add("--long", action="store_true", help=f"replicated servers, and other defaults: {LONG}")
    add("--messages", type=int, help=f"how many to have accepted ({SHORT['messages']})")
    add("--faults", type=int, help=f"how many ({SHORT['faults']}, one of each kind)")
    add("--spacing", type=float, help=f"seconds between two faults ({SHORT['spacing']})")
    add(
        "--only",
        action="append",
        choices=(*KINDS, *REPLICATED),
        metavar="FAULT",
        help="only these, in turn, and once each unless --faults says more: %(choices)s",
    )
    add("--standby-lag", type=float, default=10, help="seconds that a promoted standby lacks (10)")
    add("--dump-age", type=float, default=20, help="seconds from a dump to its restore (20)")
    add(
        "--events-behind",
        type=float,
        default=0,
        help="seconds before a promotion or a restore in which no event reaches Kafka (0)",
    )
    add("--dir", type=Path, help="a new folder for the history and the logs (a temporary one)")
    add("--check", type=Path, metavar="HISTORY", help="only judge an earlier run's history.json")
    given = parser.parse_args()
    parser.set_defaults(**(LONG if given.long else SHORT))
    if given.only:
        parser.set_defaults(faults=len(given.only))
    options = parser.parse_args()
    if options.messages < 1 or options.faults < 0 or options.spacing <= 0:
        parser.error("--messages and --spacing must be above 0, and --faults at least 0")
    if options.standby_lag < 0 or options.dump_age < 0:
        parser.error("--standby-lag and --dump-age must be at least 0")
    if not 0 <= options.events_behind <= LAST_MOMENTS_SECONDS / 2:
        parser.error(f"--events-behind must be from 0 to {LAST_MOMENTS_SECONDS / 2:g}")
    if options.dir and options.dir.exists() and any(options.dir.iterdir()):
        parser.error(f"{options.dir} is not empty")
    return options


def plan_of(options):
    if options.only:
        faults = list(islice(cycle(options.only), options.faults))
    else:
        faults = draw_faults(
            Random(f"plan {options.seed}"), options.faults, replicated=options.long
        )
    times = (options.spacing, options.standby_lag, options.dump_age, options.events_behind)
    return Plan(options.seed, options.messages, faults, *times, options.reply_read)


def judge(history):
    findings = check(history)
    print(report(history, findings))
    return not findings.violations


def main():
    options = read_options()
    if options.check:
        return judge(msgspec.json.decode(options.check.read_bytes(), type=History))
    directory = options.dir or Path(tempfile.mkdtemp(prefix="recado-chaos-"))
    directory.mkdir(parents=True, exist_ok=True)
    began, history = time.monotonic(), new_history()

    def say(step):
        print(f"{time.monotonic() - began:4.0f} s  {step}", flush=True)

    try:
        replay = uvloop.run(run(directory, history, plan_of(options), say))
    finally:
        (directory / "history.json").write_bytes(msgspec.json.encode(history))
        say(f"Seed {options.seed}; the history and the logs are in {directory}\n")
    passed = judge(history) and replay.returncode == 0
    print(f"\n{(replay.stdout + replay.stderr).strip()}\n{'PASSED' if passed else 'FAILED'}")
    if passed:
        for pattern in ("postgres*", "kafka*"):
            for data in filter(Path.is_dir, (directory / "servers").glob(pattern)):
                shutil.rmtree(data)
    return passed


sys.exit(0 if main() else 1)
