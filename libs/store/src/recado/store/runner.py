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
# With a full batch queued, Python works on one while Postgres works on another.
QUICK_LANES = 2
# Each takes a slot in Postgres's lock table, which holds 6,400 by default.
TENANTS_PER_BATCH = 256


class _Call(Work[S]):
    __slots__ = ("future",)
    future: asyncio.Future[Any]


class Runner(Generic[S]):
    """Its quick lanes never wait for a lock; tenants that another process holds move to a lane
    that does. So one busy or frozen tenant does not hold up the rest."""

    def __init__(
        self, database: Database, new_session: NewSession[S], committed: Callable[[S], None]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._database = database
        self._new_session = new_session
        self._committed = committed
        self._queues: dict[str, deque[_Call[S]]] = {}
        self._queued = 0
        self._running: set[str] = set()
        self._contended: set[str] = set()
        self._lanes: dict[bool, set[object]] = {False: set(), True: set()}

    def run(
        self,
        tenant: str,
        use_case: Callable[[S], T],
        sequence: Hashable | None = None,
        prefetch: Callable[[S], None] | None = None,
    ) -> asyncio.Future[T]:
        """Resolves after the commit. Raises what the use case raised, or `Unavailable`."""
        call = _Call(use_case, sequence, prefetch)
        call.future = self._loop.create_future()
        queue = self._queues.get(tenant)
        if queue is None:
            queue = self._queues[tenant] = deque()
        queue.append(call)
        self._queued += 1
        if tenant not in self._running:
            self._open_lane(wait=tenant in self._contended)
        return call.future

    def _open_lane(self, *, wait: bool) -> None:
        lanes = self._lanes[wait]
        if not lanes or (not wait and len(lanes) < QUICK_LANES and self._queued >= CALLS_PER_BATCH):
            lanes.add(self._loop.create_task(self._drive(wait), name="runner"))

    async def _drive(self, wait: bool) -> None:
        try:
            while taken := self._take(wait):
                self._queued = sum(map(len, self._queues.values()))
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
                    self._open_lane(wait=False)
                if self._contended:
                    self._open_lane(wait=True)
                if len(self._lanes[wait]) > 1 and self._queued < CALLS_PER_BATCH:
                    break
        finally:
            self._lanes[wait].discard(asyncio.current_task())

    def _take(self, wait: bool) -> dict[str, list[_Call[S]]]:
        """The tenant that has waited longest, and as many others as fit in whole."""
        taken: dict[str, list[_Call[S]]] = {}
        room = CALLS_PER_BATCH
        for tenant, queue in list(self._queues.items()):
            is_free = tenant not in self._running and (tenant in self._contended) == wait
            if is_free and (not taken or len(queue) <= room):
                taken[tenant] = [queue.popleft() for _ in range(min(room, len(queue)))]
                room -= len(taken[tenant])
                del self._queues[tenant]
                if queue:
                    self._queues[tenant] = queue
                if not room or len(taken) == TENANTS_PER_BATCH:
                    break
        return taken

    async def _settle(self, taken: dict[str, list[_Call[S]]], wait: bool) -> None:
        try:
            await self._transact(taken, wait)
        except Unavailable:
            raise
        except Exception:
            # Some call's data cannot be written. Halve the batch until it stands alone.
            calls = [(tenant, call) for tenant in taken for call in taken[tenant]]
            if len(calls) == 1:
                try:
                    # One that lost a race for a unique value now sees the winner, and is refused.
                    await self._transact(taken, wait=True)
                except Unavailable:
                    raise
                except Exception as error:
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
