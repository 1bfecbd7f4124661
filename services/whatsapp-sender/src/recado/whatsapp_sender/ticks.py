"""The moments at which a sender writes, so that its claims and outcomes share transactions."""

import asyncio
import time

from recado.domain.queues.pacing import CLAIM_AHEAD

TICK_SECONDS = CLAIM_AHEAD.total_seconds() / 2
# The loop's timers count whole milliseconds, and may fire before their time.
_TIMER_SLACK_SECONDS = 0.001


def tick_of(monotonic: float) -> int:
    """The latest tick at or before that time."""
    return int(monotonic // TICK_SECONDS)


class Ticks:
    """All who wait for one tick wake together."""

    def __init__(self) -> None:
        self._coming: dict[int, asyncio.Event] = {}

    async def until_next(self) -> None:
        await self.until(tick_of(time.monotonic()) + 1)

    async def until(self, tick: int) -> None:
        if tick not in self._coming:
            if (left := tick * TICK_SECONDS + _TIMER_SLACK_SECONDS - time.monotonic()) <= 0:
                return
            self._coming[tick] = asyncio.Event()
            asyncio.get_running_loop().call_later(left, lambda: self._coming.pop(tick).set())
        await self._coming[tick].wait()
