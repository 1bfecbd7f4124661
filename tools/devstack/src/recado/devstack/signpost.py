"""Lets the commands run beside a `recado dev` find it, wherever it keeps its data."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

USUAL_PLACE = Path(".recado/env.json")


@contextmanager
def signpost(env_file: Path) -> Iterator[bool]:
    """Links the usual place to `env_file`, and yields whether commands will find it there.

    Another `recado dev` that is running keeps the place.
    """
    env_file = env_file.resolve()
    if env_file.parent == USUAL_PLACE.parent.resolve():
        yield True
        return
    with suppress(OSError):  # The current folder may be read-only.
        if not _is_running(USUAL_PLACE.resolve().parent):
            USUAL_PLACE.parent.mkdir(mode=0o700, exist_ok=True)
            USUAL_PLACE.unlink(missing_ok=True)
            USUAL_PLACE.symlink_to(env_file)
    try:
        yield USUAL_PLACE.resolve() == env_file
    finally:
        if USUAL_PLACE.resolve() == env_file:
            with suppress(OSError):
                USUAL_PLACE.unlink()
                USUAL_PLACE.parent.rmdir()  # This removes the folder only if it is empty.


def _is_running(directory: Path) -> bool:
    """Only the folder's lock can tell, because a killed stack leaves its env.json behind."""
    try:
        with (directory / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
