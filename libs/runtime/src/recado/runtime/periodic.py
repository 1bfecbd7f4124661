"""Tasks that run at a fixed interval."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from recado.runtime.service import Service

log = structlog.get_logger()


def every(service: Service, seconds: float, name: str, task: Callable[[], Awaitable[None]]) -> None:
    """Run `task` now and then every `seconds`, one pass at a time, until the service stops."""
    service.spawn(_repeat(service.stopping, seconds, name, task), name)


async def _repeat(
    stopping: asyncio.Event, seconds: float, name: str, task: Callable[[], Awaitable[None]]
) -> None:
    due = asyncio.Event()

    # The job only raises a flag: APScheduler would drop a run that falls due during a long pass.
    async def fall_due() -> None:
        due.set()

    scheduler = AsyncIOScheduler(timezone=UTC)
    scheduler.add_job(
        fall_due, "interval", seconds=seconds, name=name, misfire_grace_time=None, coalesce=True
    )
    scheduler.start()
    try:
        while not stopping.is_set():
            due.clear()
            try:
                await task()
            except Exception:
                log.exception("periodic_task_failed", task=name)
            await due.wait()
    finally:
        scheduler.shutdown(wait=False)
