"""Holds each service to its memory limit in the chart, as Kubernetes would."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
import yaml

from recado.devstack import reaper
from recado.devstack.stack import Stack

VALUES = Path(__file__).parents[2] / "deploy/helm/recado/values.yaml"
SAMPLE_SECONDS = 0.05
_UNITS = {"Mi": 2**20, "Gi": 2**30}


def chart_limits() -> dict[str, int]:
    """In bytes, by service."""
    values = yaml.safe_load(VALUES.read_text())
    limits = {}
    for name, service in values["services"].items():
        own = service.get("resources", {}).get("limits", {})
        memory = (values["defaults"]["resources"]["limits"] | own)["memory"]
        limits[name] = int(float(memory[:-2]) * _UNITS[memory[-2:]])
    return limits


def _family(pid: int) -> list[int]:
    # psutil reads every process of the machine to find children, so it is only the fallback.
    if not os.path.exists(f"/proc/{pid}/task/{pid}/children"):
        return [member.pid for member in reaper.family(pid)]
    members = [pid]
    for member in members:
        # A process or a thread may end at any moment.
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{member}/task"):
                with suppress(OSError), open(f"/proc/{member}/task/{thread}/children", "rb") as it:
                    members += map(int, it.read().split())
    return members


def _memory(pid: int) -> int:
    total = 0
    for member in _family(pid):
        with suppress(psutil.Error):
            total += psutil.Process(member).memory_info().rss
    return total


class Watchdog:
    """It has a thread of its own, since the noisy tenant's callers keep the event loop busy."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._limits = chart_limits()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch)
        # The most that each service has used, as a share of its limit.
        self.peaks = dict.fromkeys(self._limits, 0.0)
        self.killed: set[str] = set()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._stopped.wait(SAMPLE_SECONDS):
            for name, limit in self._limits.items():
                service = self._stack.service(name)
                if not service.running:
                    continue
                pid = service.pid
                share = _memory(pid) / limit
                self.peaks[name] = max(self.peaks[name], share)
                if share > 1:
                    self.killed.add(name)
                    reaper.kill_family(pid)
