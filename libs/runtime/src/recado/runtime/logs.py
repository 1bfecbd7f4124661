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
import structlog
from structlog.typing import EventDict

from recado.runtime.version import VERSION

LIBRARY_QUIET_SECONDS = 60.0

# Other exceptions quote what they choked on: a row, a request body, a token.
_DISCREET_ERRORS = (OSError, AttributeError, ImportError, NameError, TypeError)
_DISCREET_MODULES = ("recado.", "aiokafka.")

_encode = msgspec.json.Encoder(enc_hook=str).encode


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


class _Renderer:
    def __init__(self, service: str, *, quote_errors: bool) -> None:
        self._origin = {"service": service, "version": VERSION}
        self._quote_errors = quote_errors

    def __call__(self, _logger: object, level: str, fields: EventDict) -> bytes:
        line = {"time": datetime.now(UTC), "level": level, **self._origin, **fields}
        if "exc_info" in line:
            line["exception"] = self._describe(_exception_of(line.pop("exc_info")))
        try:
            return _encode(line)
        except (TypeError, ValueError):  # Such as a lone surrogate. Logging must never raise.
            return _encode({name: ascii(value).strip("'") for name, value in line.items()})

    def _describe(self, error: BaseException | None, depth: int = 0) -> dict[str, Any] | None:
        if error is None or depth > 5:
            return None
        kind = type(error)
        described: dict[str, Any] = {"type": kind.__qualname__}
        if (
            self._quote_errors
            or isinstance(error, _DISCREET_ERRORS)
            or kind.__module__.startswith(_DISCREET_MODULES)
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
            described["errors"] = [self._describe(part, depth + 1) for part in error.exceptions[:5]]
        elif cause := error.__cause__ or (not error.__suppress_context__ and error.__context__):
            described["cause"] = self._describe(cause, depth + 1)
        return described


def _exception_of(exc_info: Any) -> BaseException | None:
    if isinstance(exc_info, BaseException):
        return exc_info
    if isinstance(exc_info, tuple):
        return _exception_of(exc_info[1])
    return sys.exception() if exc_info else None


class _LibraryHandler(logging.Handler):
    """Passes on what a library says once a minute; aiokafka says it at every retry."""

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
        # aiokafka calls a request that it is about to repeat an error, as on any new cluster.
        is_retried = record.name.startswith("aiokafka.") and not record.exc_info
        is_error = record.levelno >= logging.ERROR and not is_retried
        say = self._log.error if is_error else self._log.warning
        # asyncio goes on with the reprs of tasks, which hold their results and errors.
        say(record.getMessage().partition("\n")[0], **fields)


_output = _Output()
atexit.register(_output.flush)


def configure_logs(service: str, level: str) -> None:
    """At DEBUG, the text of every exception is shown, and that may quote a message."""
    threshold = logging.getLevelNamesMapping()[level.upper()]
    structlog.configure(
        processors=[_Renderer(service, quote_errors=threshold <= logging.DEBUG)],
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: _output,
        cache_logger_on_first_use=True,
    )
    # Below WARNING, libraries log records, frames and addresses with their queries.
    logging.basicConfig(
        handlers=[_LibraryHandler()], level=max(threshold, logging.WARNING), force=True
    )
    logging.captureWarnings(True)
