"""Lets a long calculation share the event loop."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")

_STEPS_PER_SLICE = 50


async def in_slices(steps: Iterable[T]) -> AsyncIterator[T]:
    for number, step in enumerate(steps, 1):
        yield step
        if number % _STEPS_PER_SLICE == 0:
            await asyncio.sleep(0)


async def run_in_slices(steps: Iterable[None]) -> None:
    async for _ in in_slices(steps):
        pass
