"""A tenant's calls that wait for a transaction, and how many of them its next turn takes."""

import asyncio
from collections import deque
from collections.abc import Iterable
from typing import Any, Generic

from recado.contracts.limits import KIB
from recado.store.batch import S, Work

# Work is weighed in the bytes that it reads and writes, which bounds its memory and its time.
USUAL_CALL_BYTES = 2 * KIB
TURN_BYTES = 256 * KIB
# A larger turn shares no transaction with the tenants that have little to do.
LIGHT_TURN_BYTES = 64 * KIB


class Call(Work[S]):
    __slots__ = ("future", "has_failed")

    future: asyncio.Future[Any]
    has_failed: bool


class Backlog(Generic[S]):
    def __init__(self, tenant: str, call_bytes: int) -> None:
        self.tenant = tenant
        self.calls: deque[Call[S]] = deque()
        # What each call of its last turn weighed.
        self.call_bytes = call_bytes
        # After a write has failed, it runs alone with at most this many calls, to find the cause.
        self.suspects: int | None = None
        # Since when another process has had its lock.
        self.locked_since: float | None = None

    @property
    def turn_size(self) -> int:
        return min(len(self.calls), self.suspects or max(1, TURN_BYTES // self.call_bytes))

    @property
    def turn_bytes(self) -> int:
        return self.turn_size * self.call_bytes

    @property
    def is_heavy(self) -> bool:
        return self.turn_bytes > LIGHT_TURN_BYTES or self.suspects is not None

    def take_turn(self) -> list[Call[S]]:
        return [self.calls.popleft() for _ in range(self.turn_size)]

    def put_back(self, turn: list[Call[S]]) -> None:
        self.calls.extendleft(reversed(turn))

    def most_bytes(self, turn: list[Call[S]]) -> int:
        """A turn that weighs more than this is given up, and taken again with fewer calls."""
        return 2 * max(TURN_BYTES, len(turn) * self.call_bytes)

    def learn(self, turn: list[Call[S]], weight: int) -> None:
        # A turn that was given up stopped early, so its calls weigh more than it shows.
        margin = 4 if weight > self.most_bytes(turn) else 1
        self.call_bytes = max(USUAL_CALL_BYTES, margin * weight // len(turn))

    def fail(self, error: Exception) -> None:
        """Fails all that waits, since none may overtake an earlier call that has failed."""
        fail(self.calls, error)
        self.calls.clear()


def fail(calls: Iterable[Call[Any]], error: Exception) -> None:
    for call in calls:
        if not call.future.done():
            call.future.set_exception(error)
