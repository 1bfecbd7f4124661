"""One tenant's commands, gathered so that they share transactions and still apply in order."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import structlog

from recado.store.database import Unavailable
from recado.usecases.plumbing.core import Core, UseCase

log = structlog.get_logger()
T = TypeVar("T")


class CommandBatch:
    def __init__(self, core: Core, tenant: str) -> None:
        self.tenant = tenant
        # These records become dead letters, each with its reason.
        self.dead: list[tuple[Any, str]] = []
        # Whether a command that has not been applied yet binds an account.
        self.binds_account = False
        # The accounts of the tickets that such commands put.
        self.ticket_accounts: dict[str, str | None] = {}
        self._core = core
        self._ready: list[tuple[Any, UseCase[object]]] = []
        self._started: list[asyncio.Task[Any]] = []

    def start(self, question: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Asks the gateway or DNS while later commands are read, and before any is applied."""
        self._started.append(task := asyncio.create_task(question))
        return task

    def add(self, record: Any, use_case: UseCase[object]) -> None:
        self._ready.append((record, use_case))

    async def apply(self) -> None:
        for answer in await asyncio.gather(*self._started, return_exceptions=True):
            if isinstance(answer, Unavailable):
                raise answer
        self.ticket_accounts.clear()
        ready, self._ready, self._started, self.binds_account = self._ready, [], [], False
        # The commands are queued together, so that none overtakes one that meets an outage.
        calls = [self._core.run(self.tenant, use_case, it.partition) for it, use_case in ready]
        results = await asyncio.gather(*calls, return_exceptions=True)
        for (record, _), result in zip(ready, results, strict=True):
            if isinstance(result, Unavailable):
                raise result
            if isinstance(result, BaseException):
                log.error("command_failed", offset=record.offset, exc_info=result)
                self.dead.append((record, f"recado could not apply it ({type(result).__name__})."))
