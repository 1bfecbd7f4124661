"""Gives the tenants turns on the event loop, by the time that their work really takes.

asyncio runs every task that is ready before it looks at the sockets again. So a tenant with a
thousand requests under way, or a few slow ones, would make each step of a neighbour's request wait
for all of them.
"""

import asyncio
import types
from collections import OrderedDict
from collections.abc import Awaitable, Generator
from itertools import islice
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")

SLICE_SECONDS = 0.004
# Even a tenant that is alone rests for this share of its time, so that a newcomer is noticed.
_LEAST_REST = 0.05
_WOKEN_AT_ONCE = 16
_FORGET_AFTER_SECONDS = 60


class _Tenant:
    __slots__ = ("is_resting", "parked", "spent", "tasks")

    def __init__(self) -> None:
        self.tasks = 0
        self.spent = 0.0
        self.is_resting = False
        self.parked = OrderedDict[object, asyncio.Future[None]]()


class LoopTurns:
    """A tenant that has used its slice rests for as long again, if another has work under way."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._tenants: dict[str, _Tenant] = {}
        self._working: set[_Tenant] = set()

    @types.coroutine
    def run(self, name: str, work: Awaitable[T]) -> Generator[Any, None, T]:
        """Awaits `work`, timing each of its steps and holding the next back where it must."""
        tenant = self._tenants.get(name) or self._remember(name, _Tenant())
        tenant.tasks += 1
        self._working.add(tenant)
        # This does by hand what `await work` does, so that it can act between the steps: it runs
        # `work` to its next suspension, hands what that awaits to the event loop, and throws
        # whatever interrupts the wait, such as a cancellation, back into `work`.
        steps = work.__await__()
        error: BaseException | None = None
        try:
            while True:
                if error is None and (tenant.is_resting or tenant.parked):
                    try:
                        yield from self._wait_for_turn(tenant)
                    except BaseException as interruption:
                        error = interruption
                began = perf_counter()
                try:
                    awaited = steps.send(None) if error is None else steps.throw(error)
                except StopIteration as end:
                    result: T = end.value
                    return result
                finally:
                    self._charge(tenant, perf_counter() - began)
                try:
                    error = None
                    yield awaited
                except BaseException as interruption:
                    error = interruption
        finally:
            tenant.tasks -= 1
            if not tenant.tasks:
                self._working.discard(tenant)

    def _remember(self, name: str, tenant: _Tenant) -> _Tenant:
        self._tenants[name] = tenant
        self._loop.call_later(_FORGET_AFTER_SECONDS, self._forget_if_idle, name)
        return tenant

    def _forget_if_idle(self, name: str) -> None:
        if (tenant := self._tenants.pop(name)).tasks:
            self._remember(name, tenant)

    def _wait_for_turn(self, tenant: _Tenant) -> Generator[Any, None, None]:
        """Wait to be woken. If earlier tasks use up the slice, wait again in the same place."""
        place = object()
        try:
            while place not in tenant.parked or tenant.is_resting:
                turn = tenant.parked[place] = self._loop.create_future()
                yield from turn
        finally:
            del tenant.parked[place]

    def _charge(self, tenant: _Tenant, seconds: float) -> None:
        tenant.spent += seconds
        if tenant.spent >= SLICE_SECONDS and not tenant.is_resting:
            tenant.is_resting = True
            rest_until = perf_counter() + tenant.spent
            self._loop.call_later(tenant.spent * _LEAST_REST, self._end_rest, tenant, rest_until)

    def _end_rest(self, tenant: _Tenant, rest_until: float) -> None:
        others_work = any(not it.is_resting for it in self._working)
        if others_work and (left := rest_until - perf_counter()) > 0.001:
            self._loop.call_later(min(left, SLICE_SECONDS), self._end_rest, tenant, rest_until)
            return
        tenant.is_resting, tenant.spent = False, 0
        self._wake(tenant)

    def _wake(self, tenant: _Tenant) -> None:
        """Wake a few tasks in each turn of the loop, so that the sockets are read in between."""
        if tenant.is_resting:
            return
        for turn in islice(tenant.parked.values(), _WOKEN_AT_ONCE):
            if not turn.done():
                turn.set_result(None)
        if tenant.parked:
            self._loop.call_soon(self._wake, tenant)
