"""Sends messages through recado while its parts are killed and frozen, and checks the promises."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import uvloop

from tests.chaos.checker import check
from tests.chaos.history import History
from tests.chaos.report import report
from tests.chaos.run import new_history, run

SHORT = {"messages": 2000, "faults": 27, "spacing": 1.0}
LONG = {"messages": 50_000, "faults": 100, "spacing": 2.5}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="fixes the load and the faults, but not their timing")
    add("--long", action="store_true", help=f"other defaults: {LONG}")
    add("--messages", type=int, help=f"how many to have accepted ({SHORT['messages']})")
    add("--faults", type=int, help=f"how many ({SHORT['faults']}, one of each kind)")
    add("--spacing", type=float, help=f"seconds between two faults ({SHORT['spacing']})")
    add("--dir", type=Path, help="a new folder for the history and the logs (a temporary one)")
    add("--check", type=Path, metavar="HISTORY", help="only judge an earlier run's history.json")
    parser.set_defaults(**(LONG if parser.parse_args().long else SHORT))
    options = parser.parse_args()
    if options.messages < 1 or options.faults < 0 or options.spacing <= 0:
        parser.error("--messages and --spacing must be above 0, and --faults at least 0")
    if options.dir and options.dir.exists() and any(options.dir.iterdir()):
        parser.error(f"{options.dir} is not empty")
    return options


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

    plan = {name: getattr(options, name) for name in ("seed", *SHORT)}
    try:
        replay = uvloop.run(run(directory, history, say=say, **plan))
    finally:
        (directory / "history.json").write_bytes(msgspec.json.encode(history))
        say(f"Seed {options.seed}; the history and the logs are in {directory}\n")
    passed = judge(history) and replay.returncode == 0
    print(f"\n{(replay.stdout + replay.stderr).strip()}\n{'PASSED' if passed else 'FAILED'}")
    if passed:
        for server in ("postgres", "kafka"):
            shutil.rmtree(directory / "servers" / server)
    return passed


sys.exit(0 if main() else 1)
