"""Runs use cases in batches. Whatever queues up during one transaction shares the next."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import asyncpg

from recado.store import batch
from recado.store.batch import NewSession, S, Work
from recado.store.database import BEGIN_LOCKING, Database, Unavailable

T = TypeVar("T")
CALLS_PER_BATCH = 1000
# Each takes a slot in Postgres's lock table, which holds 6,400 by default.
TENANTS_PER_BATCH = 256


class _Call(Work[S]):
    __slots__ = ("future",)
    future: asyncio.Future[Any]


class Runner(Generic[S]):
    """Has two lanes. One never waits for a lock; tenants that another process holds move to the
    other, which does. So one busy or frozen tenant does not hold up the rest."""

    def __init__(
        self, database: Database, new_session: NewSession[S], committed: Callable[[S], None]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._database = database
        self._new_session = new_session
        self._committed = committed
        self._queues: dict[str, deque[_Call[S]]] = {}
        self._running: set[str] = set()
        self._contended: set[str] = set()
        self._lanes: dict[bool, asyncio.Task[None]] = {}

    def run(
        self, tenant: str, use_case: Callable[[S], T], sequence: Hashable | None = None
    ) -> asyncio.Future[T]:
        """Resolves after the commit. Raises what the use case raised, or `Unavailable`."""
        call = _Call(use_case, sequence)
        call.future = self._loop.create_future()
        queue = self._queues.get(tenant)
        if queue is None:
            queue = self._queues[tenant] = deque()
        queue.append(call)
        if tenant not in self._running:
            self._open_lane(wait=tenant in self._contended)
        return call.future

    def _open_lane(self, *, wait: bool) -> None:
        if wait not in self._lanes:
            self._lanes[wait] = asyncio.create_task(self._drive(wait), name="runner")

    async def _drive(self, wait: bool) -> None:
        try:
            while taken := self._take(wait):
                self._running.update(taken)
                self._contended.difference_update(taken)
                try:
                    await self._settle(taken, wait)
                except Unavailable as error:
                    # What is queued behind a call that failed must not overtake it.
                    for tenant, calls in taken.items():
                        _fail([*calls, *self._queues.pop(tenant, ())], error)
                    await self._clear_the_way(error)
                finally:
                    self._running.difference_update(taken)
                if self._queues:
                    self._open_lane(wait=not wait)
        finally:
            del self._lanes[wait]

    def _take(self, wait: bool) -> dict[str, list[_Call[S]]]:
        tenants = [
            tenant
            for tenant in self._queues
            if tenant not in self._running and (tenant in self._contended) == wait
        ][:TENANTS_PER_BATCH]
        taken: dict[str, list[_Call[S]]] = {}
        room = CALLS_PER_BATCH
        for tenant in sorted(tenants, key=lambda tenant: len(self._queues[tenant])):
            queue = self._queues.pop(tenant)
            share = room // (len(tenants) - len(taken))
            taken[tenant] = [queue.popleft() for _ in range(min(share, len(queue)))]
            room -= len(taken[tenant])
            if queue:
                self._queues[tenant] = queue
        return taken

    async def _settle(self, taken: dict[str, list[_Call[S]]], wait: bool) -> None:
        try:
            await self._transact(taken, wait)
        except Unavailable:
            raise
        except Exception as error:
            # Some call's data cannot be written. Halve the batch until it stands alone.
            calls = [(tenant, call) for tenant in taken for call in taken[tenant]]
            if len(calls) == 1:
                _fail([calls[0][1]], error)
                return
            for half in (calls[: len(calls) // 2], calls[len(calls) // 2 :]):
                part: dict[str, list[_Call[S]]] = {}
                for tenant, call in half:
                    part.setdefault(tenant, []).append(call)
                await self._settle(part, wait=True)

    async def _transact(self, taken: dict[str, list[_Call[S]]], wait: bool) -> None:
        async with self._database.connection() as connection:
            await connection.execute(BEGIN_LOCKING)
            sessions = await batch.lock(connection, list(taken), self._new_session, wait=wait)
            for tenant in taken.keys() - {session.tenant_id for session in sessions}:
                self._hand_over(tenant, taken.pop(tenant))
            # A caller that has given up has been told 503, and is best left with no effect.
            work = [
                (session, [call for call in taken[session.tenant_id] if not call.future.done()])
                for session in sessions
            ]
            await batch.perform(connection, work)
            await batch.commit(connection, sessions)
            for _, calls in work:
                for call in calls:
                    if call.error is not None:
                        _fail([call], call.error)
                    elif not call.future.done():
                        call.future.set_result(call.result)
        for session in sessions:
            self._committed(session)

    def _hand_over(self, tenant: str, calls: list[_Call[S]]) -> None:
        self._queues.setdefault(tenant, deque()).extendleft(reversed(calls))
        self._contended.add(tenant)
        self._running.discard(tenant)
        self._open_lane(wait=True)

    async def _clear_the_way(self, error: Unavailable) -> None:
        if isinstance(error.__cause__, asyncpg.LockNotAvailableError):
            with suppress(Unavailable):
                await self._database.end_frozen_holders()


def _fail(calls: Sequence[_Call[Any]], error: Exception) -> None:
    for call in calls:
        if not call.future.done():
            call.future.set_exception(error)
