"""Keeps an account's calls within its rate at the moment when they begin.

Its claims are evenly spaced already. But a slow commit or an upload delays some calls, which would
then begin together with later ones.
"""

import asyncio
import time
from collections import deque

# It is a little over a second, since calls do not all take equally long to reach the gateway.
WINDOW_SECONDS = 1.012


class Pace:
    def __init__(self) -> None:
        self._starts = deque[float]()
        self._in_line = asyncio.Lock()
        self._waiting = 0
        self._per_second = 1

    @property
    def behind(self) -> float:
        """How long the calls that wait here will take to begin. The next claim can wait as long."""
        return max(self._waiting - 1, 0) / self._per_second

    @property
    def is_idle(self) -> bool:
        is_over = not self._starts or self._starts[-1] + WINDOW_SECONDS < time.monotonic()
        return is_over and not self._waiting

    async def wait_turn(self, per_second: int) -> None:
        starts, self._per_second = self._starts, per_second
        self._waiting += 1
        try:
            async with self._in_line:
                while len(starts) >= per_second:
                    if (left := starts[0] + WINDOW_SECONDS - time.monotonic()) > 0:
                        await asyncio.sleep(left)
                    else:
                        starts.popleft()
                starts.append(time.monotonic())
        finally:
            self._waiting -= 1
