"""Stacks with quick timers, and their logs for the report of a failed test."""

from contextlib import AsyncExitStack, asynccontextmanager

from recado.devstack.infrastructure import Infrastructure
from recado.devstack.stack import Stack

QUICK_SETTINGS = {
    "RECADO_RETRY_BASE_SECONDS": "0.3",
    "RECADO_SEND_TIMEOUT_SECONDS": "2",
    "RECADO_STALE_CLAIM_SECONDS": "4",
    "RECADO_SWEEP_SECONDS": "1",
    "RECADO_CONNECTION_CHECK_SECONDS": "1",
    "RECADO_REPLY_GRACE_SECONDS": "1",
    "RECADO_WEBHOOK_RETRY_SECONDS": "0.3",
    "RECADO_WEBHOOK_HOSTS": "127.0.0.1",
    "RECADO_KAFKA_PARTITIONS": "3",
}

_running = []
_log_marks = {}


@asynccontextmanager
async def quick_stack(directory, infrastructure=None, *, environment=None, **options):
    """Without `infrastructure`, it gets a Postgres and a Kafka that the test may kill."""
    async with AsyncExitStack() as cleanup:
        infrastructure = infrastructure or await cleanup.enter_async_context(
            Infrastructure(directory / "servers", own_processes=True)
        )
        environment = {**QUICK_SETTINGS, **(environment or {})}
        stack = await cleanup.enter_async_context(
            Stack(directory, infrastructure, environment=environment, **options)
        )
        _running.append(stack)
        cleanup.callback(_running.remove, stack)
        yield stack


def _processes():
    return {process.log_path: process for stack in _running for process in stack.processes}


def mark_logs():
    _log_marks.update({path: path.stat().st_size for path in _processes() if path.exists()})


def logs_since_mark(lines=25):
    tails = {
        f"Log {path}": process.log_tail(lines, since=_log_marks.get(path, 0))
        for path, process in _processes().items()
    }
    return [(title, tail) for title, tail in tails.items() if tail]
