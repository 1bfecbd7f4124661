"""Makes sure that no child outlives the process that started it, even after a SIGKILL.

A small helper process reads the children's identities from a pipe. However the parent ends, the
pipe closes, and the helper kills those that are still there.
"""

import atexit
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import IO

import psutil

_BOOT_CLOCK_JITTER_SECONDS = 2


def identify(pid: int) -> str:
    """Pids are reused, so a process is known by its pid together with its starting time."""
    return f"{pid} {psutil.Process(pid).create_time()}"


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants. Postgres's backends leave their parent's process group."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def signal_family(pid: int, number: signal.Signals) -> list[psutil.Process]:
    members = family(pid)
    for member in members:
        with suppress(psutil.NoSuchProcess):
            member.send_signal(number)
    return members


def kill_family(pid: int) -> list[psutil.Process]:
    # The processes are stopped first, so that they fork no child that the kill would miss.
    signal_family(pid, signal.SIGSTOP)
    return signal_family(pid, signal.SIGKILL)


def kill_identified(identity: str) -> list[psutil.Process]:
    with suppress(psutil.Error, ValueError):
        pid, started = identity.split()
        drift = psutil.Process(int(pid)).create_time() - float(started)
        if abs(drift) < _BOOT_CLOCK_JITTER_SECONDS:
            return kill_family(int(pid))
    return []


def adopt(identity: str) -> None:
    _pipe().write(f"{identity}\n".encode())


@cache
def _pipe() -> IO[bytes]:
    helper = subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
    atexit.register(helper.communicate)
    assert helper.stdin is not None
    return helper.stdin


if __name__ == "__main__":
    for child in reversed(sys.stdin.readlines()):
        kill_identified(child)
