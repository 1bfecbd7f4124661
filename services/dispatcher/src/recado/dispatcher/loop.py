"""A timer around one bounded pass, which can be woken early."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from recado.runtime.kafka import KafkaUnavailable
from recado.store.database import Unavailable

log = structlog.get_logger()

# A wake-up may be lost, so a loop never sleeps for longer than this.
LONGEST_SLEEP_SECONDS = 1.0
RETRY_SECONDS = 0.5
_LONGEST_REST_SECONDS = 0.2


class Loop:
    """`run_pass` returns the seconds until it has more to do.

    A wake-up starts the next pass no sooner than `rest` seconds after the last, so that in a busy
    system one pass serves many wake-ups. A slow pass is a sign of busy servers, so the rest after
    it is longer.
    """

    def __init__(self, name: str, run_pass: Callable[[], Awaitable[float]], rest: float) -> None:
        self.name = name
        self._run_pass = run_pass
        self._rest = rest
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        in_trouble = False
        while True:
            self._woken.clear()
            began = time.monotonic()
            try:
                sleep = min(await self._run_pass(), LONGEST_SLEEP_SECONDS)
            except (Unavailable, KafkaUnavailable) as error:
                if not in_trouble:
                    log.warning("loop_waiting", loop=self.name, reason=str(error))
                in_trouble = True
                await asyncio.sleep(RETRY_SECONDS)
                continue
            if in_trouble:
                log.info("loop_recovered", loop=self.name)
                in_trouble = False
            rest = max(self._rest, min(3 * (time.monotonic() - began), _LONGEST_REST_SECONDS))
            if sleep > 0:
                await asyncio.sleep(min(sleep, rest))
            if sleep > rest:
                with suppress(TimeoutError):
                    async with asyncio.timeout(sleep - rest):
                        await self._woken.wait()
