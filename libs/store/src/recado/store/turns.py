"""A tenant's calls that wait for a transaction, and how many of them its next turn takes."""

import asyncio
from collections import deque
from collections.abc import Iterable
from time import monotonic
from typing import Any, Generic

from recado.contracts.limits import KIB
from recado.store.batch import S, Work

# Work is weighed in the bytes that it reads and writes, which bounds its memory and its time.
USUAL_CALL_BYTES = 2 * KIB
TURN_BYTES = 256 * KIB
# A tenant with more than this to do shares no transaction with those that have little, and it
# counts as heavy for a moment longer, so that its work is not split into many small transactions.
LIGHT_TURN_BYTES = 64 * KIB
_HEAVY_FOR_SECONDS = 0.5


class Call(Work[S]):
    __slots__ = ("future", "has_failed")

    future: asyncio.Future[Any]
    has_failed: bool


class Backlog(Generic[S]):
    def __init__(self, tenant: str) -> None:
        self.tenant = tenant
        self.calls: deque[Call[S]] = deque()
        # After a write has failed, it runs alone with at most this many calls, to find the cause.
        self.isolated_calls: int | None = None
        # Since when another process has had its lock.
        self.locked_since: float | None = None
        # A wait together with other tenants has lasted too long, and its lock may be the cause.
        self.waits_alone = False
        # What each call of its last turn weighed.
        self._call_bytes = USUAL_CALL_BYTES
        self._heavy_until = 0.0

    def is_heavy(self, now: float) -> bool:
        has_much = len(self.calls) * self._call_bytes > LIGHT_TURN_BYTES
        return has_much or self.isolated_calls is not None or self._heavy_until > now

    def turn_bytes(self, most: int) -> int:
        return self._turn_size(most) * self._call_bytes

    def take_turn(self, most_bytes: int) -> list[Call[S]]:
        return [self.calls.popleft() for _ in range(self._turn_size(most_bytes))]

    def put_back(self, turn: list[Call[S]]) -> None:
        self.calls.extendleft(reversed(turn))

    def most_bytes(self, turn: list[Call[S]]) -> int:
        """A turn that weighs more than this is given up, and taken again with fewer calls."""
        return 2 * max(TURN_BYTES, len(turn) * self._call_bytes)

    def learn(self, turn: list[Call[S]], weight: int) -> None:
        # A turn that was given up stopped early, so its calls weigh more than it shows.
        margin = 4 if weight > self.most_bytes(turn) else 1
        self._call_bytes = max(USUAL_CALL_BYTES, margin * weight // len(turn))
        if weight > LIGHT_TURN_BYTES:
            self._heavy_until = monotonic() + _HEAVY_FOR_SECONDS

    def fail(self, error: Exception) -> None:
        """Fails all that waits, since none may overtake an earlier call that has failed."""
        fail(self.calls, error)
        self.calls.clear()

    def _turn_size(self, most_bytes: int) -> int:
        fitting = max(1, most_bytes // self._call_bytes)
        return min(len(self.calls), self.isolated_calls or fitting, fitting)


def fail(calls: Iterable[Call[Any]], error: Exception) -> None:
    for call in calls:
        if not call.future.done():
            call.future.set_exception(error)
