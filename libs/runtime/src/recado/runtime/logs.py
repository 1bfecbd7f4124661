"""JSON lines on stdout, from our own code and from libraries alike."""

import asyncio
import atexit
import logging
import sys
import threading
import time
import traceback
from collections import deque
from datetime import UTC, datetime
from typing import Any

import msgspec
import stamina
import structlog
from structlog.typing import EventDict

from recado.runtime.version import VERSION

LIBRARY_QUIET_SECONDS = 60.0

# Only these errors have their text logged. Others may quote a row, a request body or a token.
_QUOTABLE_ERRORS = (OSError, AttributeError, ImportError, NameError, TypeError)
_QUOTABLE_MODULES = ("recado.", "aiokafka.")

_encode = msgspec.json.Encoder(enc_hook=str).encode


def _to_json(line: EventDict, **_options: object) -> bytes:
    try:
        return _encode(line)
    except (TypeError, ValueError):  # A lone surrogate causes this, and logging must never raise.
        return _encode({name: ascii(value).strip("'") for name, value in line.items()})


def _describe(error: BaseException, quote: bool, depth: int = 0) -> dict[str, Any] | None:
    """The error's type and stack, and its text only with `quote` or where that is safe."""
    if depth > 5:
        return None
    kind = type(error)
    described: dict[str, Any] = {"type": kind.__qualname__}
    if (
        quote
        or isinstance(error, _QUOTABLE_ERRORS)
        or kind.__module__.startswith(_QUOTABLE_MODULES)
    ):
        described["text"] = str(error)
    for name in ("sqlstate", "constraint_name"):
        if value := getattr(error, name, None):
            described[name] = value
    described["stack"] = [
        f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ][-30:]
    if isinstance(error, BaseExceptionGroup):
        described["errors"] = [_describe(part, quote, depth + 1) for part in error.exceptions[:5]]
    elif cause := error.__cause__ or (not error.__suppress_context__ and error.__context__):
        described["cause"] = _describe(cause, quote, depth + 1)
    return described


class _Output:
    """Writes the lines of one turn of the event loop with one system call."""

    def __init__(self) -> None:
        self._lines: deque[bytes] = deque()
        self._flushing = threading.RLock()
        self._scheduled_on: asyncio.AbstractEventLoop | None = None

    def write(self, line: bytes) -> None:
        self._lines.append(line)
        if self._scheduled_on is not None and self._scheduled_on.is_running():
            return
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            self.flush()
            return
        self._scheduled_on = loop
        loop.call_soon(self.flush)

    debug = info = warning = error = critical = write

    def flush(self) -> None:
        with self._flushing:
            self._scheduled_on = None
            if lines := [self._lines.popleft() for _ in range(len(self._lines))]:
                sys.stdout.buffer.write(b"\n".join(lines) + b"\n")
                sys.stdout.buffer.flush()


_output = _Output()
atexit.register(_output.flush)


class _LibraryHandler(logging.Handler):
    """Logs each complaint of a library once a minute, since aiokafka repeats it at every retry."""

    def __init__(self) -> None:
        super().__init__()
        self._log = structlog.get_logger()
        self._quiet: dict[tuple[str, int, type | None], tuple[float, int]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        source = record.pathname, record.lineno, record.exc_info[0] if record.exc_info else None
        until, repeats = self._quiet.get(source, (0.0, 0))
        if time.monotonic() < until:
            self._quiet[source] = until, repeats + 1
            return
        self._quiet[source] = time.monotonic() + LIBRARY_QUIET_SECONDS, 0
        fields: dict[str, Any] = {"logger": record.name}
        if repeats:
            fields["repeats_left_out"] = repeats
        if record.exc_info:
            fields["exc_info"] = record.exc_info
        # aiokafka logs an error even for a request that it will repeat, as on any new cluster.
        is_retried = record.name.startswith("aiokafka.") and not record.exc_info
        is_error = record.levelno >= logging.ERROR and not is_retried
        say = self._log.error if is_error else self._log.warning
        # Only the first line is kept: asyncio's next lines show tasks with their results.
        say(record.getMessage().partition("\n")[0], **fields)


def configure_logs(service: str, level: str) -> None:
    """At DEBUG, the text of every exception is shown, and that may quote a message."""
    threshold = logging.getLevelNamesMapping()[level.upper()]
    quote = threshold <= logging.DEBUG
    origin = {"service": service, "version": VERSION}

    def add_origin(_logger: object, level: str, fields: EventDict) -> EventDict:
        return {"time": datetime.now(UTC), "level": level, **origin, **fields}

    structlog.configure(
        processors=[
            add_origin,
            structlog.processors.ExceptionRenderer(lambda info: _describe(info[1], quote)),
            structlog.processors.JSONRenderer(_to_json),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: _output,
        cache_logger_on_first_use=True,
    )
    # Below WARNING, libraries log records, frames and addresses with their queries.
    logging.basicConfig(
        handlers=[_LibraryHandler()], level=max(threshold, logging.WARNING), force=True
    )
    logging.captureWarnings(True)
    # APScheduler warns of each run that it skips during a long pass, which is no fault.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    # stamina would log each retry with the call's arguments and the error's text.
    stamina.instrumentation.set_on_retry_hooks([])
