"""Runs a loop's work in tasks, so that one tenant's slow work does not hold the loop up."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, KeysView
from typing import Generic, TypeVar

import structlog

log = structlog.get_logger()
K = TypeVar("K", bound=Hashable)


class Background(Generic[K]):
    """At most one task for each key. A failure is logged under `name`, unless it is `expected`."""

    def __init__(self, name: str, expected: type[Exception]) -> None:
        self._name = name
        self._expected = expected
        self._tasks: dict[K, asyncio.Task[None]] = {}

    @property
    def busy(self) -> KeysView[K]:
        return self._tasks.keys()

    def start(self, key: K, work: Callable[[], Awaitable[object]], **logged: str) -> None:
        """Does nothing while the key's earlier work goes on."""
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._run(key, work, logged), name=self._name)

    async def wait(self, seconds: float) -> None:
        """Until the work that has been started ends, and no longer than `seconds`."""
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=seconds)

    def stop(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _run(
        self, key: K, work: Callable[[], Awaitable[object]], logged: dict[str, str]
    ) -> None:
        try:
            await work()
        except self._expected:
            pass  # The loop that started this work will start it again.
        except Exception:
            log.exception(f"{self._name}_failed", **logged)
        finally:
            del self._tasks[key]
