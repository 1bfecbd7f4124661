"""One child process of the stack, which can be stopped in every way and started again."""

import asyncio
import signal
import subprocess
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from recado.devstack import reaper
from recado.devstack.errors import StackError
from recado.devstack.state import HOST

POLL_SECONDS = 0.05
_CRASH_LOOP_PAUSE_SECONDS = 1


async def _until_gone(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        while reaper.is_alive(process):
            await asyncio.sleep(POLL_SECONDS / 5)


async def is_listening(port: int) -> bool:
    try:
        _, connection = await asyncio.open_connection(HOST, port)
    except OSError:
        return False
    connection.close()
    return True


async def kill_leftovers(directory: Path) -> None:
    """Kills an earlier run's processes, which survive if its reaper was killed too."""
    for record in directory.glob("logs/*.pid"):
        await _until_gone(reaper.kill_identified(record.read_text()))
        record.unlink()


async def together(*steps: Awaitable[object]) -> None:
    """Run the steps at once. The first failure cancels the rest, and is raised as it is."""
    tasks = [asyncio.ensure_future(step) for step in steps]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class Process:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        directory: Path,
        *,
        probe: Callable[[], Awaitable[bool]] | None = None,
        stop_signal: signal.Signals = signal.SIGTERM,
        **popen_options: Any,
    ) -> None:
        self.name = name
        self.log_path = directory / "logs" / f"{name}.log"
        self._command = command
        self._probe = probe
        self._stop_signal = stop_signal
        self._popen_options: Mapping[str, Any] = popen_options
        self._child: subprocess.Popen[bytes] | None = None
        self._log_start = 0
        self._wanted = False

    @property
    def pid(self) -> int:
        if self._child is None:
            raise StackError(f"{self.name} has not been started.")
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def exit_code(self) -> int | None:
        return self._child.poll() if self._child else None

    @property
    def died(self) -> bool:
        """Whether the process ended by itself, and not through `kill` or `terminate`."""
        return self._wanted and not self.running

    def spawn(self) -> None:
        """Start it, unless it is running, without waiting until it is ready."""
        if self.running:
            return
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            # In its own session, Ctrl-C reaches only the stack, which stops things in order.
            self._child = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._popen_options,
            )
        self._wanted = True
        identity = reaper.identify(self.pid)
        reaper.adopt(identity)
        self.log_path.with_suffix(".pid").write_text(identity)

    async def start(self) -> None:
        self.spawn()
        await self.wait_ready()

    async def wait_ready(self, timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while self._probe and not await self._probe():
            if not self.running:
                raise self._failure(f"exited with status {self.exit_code} while starting")
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready within {timeout:g} s")
            await asyncio.sleep(2 * POLL_SECONDS)

    async def keep_alive(self, on_restart: Callable[["Process"], None]) -> None:
        """Start it again whenever it dies, until cancelled."""
        while True:
            await asyncio.sleep(5 * POLL_SECONDS)
            if self.died:
                self.spawn()
                on_restart(self)
                try:
                    await self.wait_ready()
                except StackError:
                    await asyncio.sleep(_CRASH_LOOP_PAUSE_SECONDS)

    async def wait(self) -> int:
        while (code := self.exit_code) is None:
            await asyncio.sleep(POLL_SECONDS)
        return code

    async def run(self) -> None:
        """Run a one-off command to its end, which must be a success."""
        self.spawn()
        try:
            if code := await self.wait():
                raise self._failure(f"failed with status {code}")
        finally:
            await self.kill()

    async def kill(self) -> None:
        """SIGKILL it and its descendants, as a power cut would. It stays down until `start`."""
        self._wanted = False
        if self.running:
            await _until_gone(reaper.kill_family(self.pid))
            await self.wait()
        self.log_path.with_suffix(".pid").unlink(missing_ok=True)

    async def terminate(self, timeout: float = 30) -> int | None:
        """Ask it to stop, kill it after `timeout`, and return its exit status."""
        self._wanted = False
        if self._child and self.running:
            self._child.send_signal(self._stop_signal)
            self.thaw()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.wait(), timeout)
        await self.kill()
        return self.exit_code

    def freeze(self) -> None:
        self._signal_family(signal.SIGSTOP)
        # A second pass stops any child that was forked during the first.
        self._signal_family(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_family(signal.SIGCONT)

    def log_tail(self, lines: int = 20, *, since: int = 0) -> str:
        """The last lines of its log, from the byte offset `since` at the earliest."""
        if not self.log_path.exists():
            return ""
        with self.log_path.open(errors="replace") as log:
            log.seek(since)
            return "".join(deque(log, lines)).rstrip()

    def _signal_family(self, number: signal.Signals) -> None:
        if self.running:
            reaper.signal_family(self.pid, number)

    def _failure(self, what: str) -> StackError:
        tail = self.log_tail(since=self._log_start)
        return StackError(f"{self.name} {what}. The end of {self.log_path}:\n{tail}")
