"""Ends the process without tearing the interpreter down, which can crash it.

The gateway's HTTP library works on a thread of its own, which nothing can stop or wait for. That
thread enters Python to wake the event loop, and to feed a request even after its caller has given
up. If it does so during the teardown, the process dies of SIGABRT or SIGSEGV.
"""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

OUTPUT_LOST = 120  # Python itself exits with this status when it cannot flush its output.


@contextmanager
def exit_before_teardown() -> Iterator[None]:
    """Python still joins its threads, and runs the exit handlers registered within the block."""
    status = 1

    @atexit.register
    def leave() -> None:
        os._exit(status if _flush() else status or OUTPUT_LOST)

    try:
        yield
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
        raise


def _flush() -> bool:
    flushed = True
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except (OSError, ValueError):
            flushed = False
    return flushed
