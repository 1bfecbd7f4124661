import asyncio
from itertools import count

import pytest

from recado.runtime import loop_turns
from recado.runtime.loop_turns import SLICE_SECONDS, LoopTurns


async def test_a_tenants_thousand_slow_steps_let_anothers_request_through(monkeypatch):
    # On this clock, each step takes a whole slice.
    monkeypatch.setattr(loop_turns, "perf_counter", count(step=SLICE_SECONDS).__next__)
    turns, done = LoopTurns(), []

    async def work(name, steps):
        for _ in range(steps):
            await asyncio.sleep(0)
        done.append(name)

    async def request(name, steps):
        await turns.run(name, work(name, steps))

    await asyncio.gather(*(request("noisy", 0) for _ in range(1000)), request("quiet", 5))
    assert len(done) == 1001
    assert done.index("quiet") < 20


async def test_results_errors_and_timeouts_pass_through():
    turns = LoopTurns()

    async def times_out():
        async with asyncio.timeout(0.01):
            await asyncio.Event().wait()

    assert await turns.run("a", asyncio.sleep(0.001, "result")) == "result"
    with pytest.raises(TimeoutError):
        await turns.run("a", times_out())


async def test_work_that_is_cancelled_while_it_is_held_back_still_cleans_up(monkeypatch):
    monkeypatch.setattr(loop_turns, "SLICE_SECONDS", 0)
    turns, began, cleaned = LoopTurns(), [], []

    async def work(number):
        began.append(number)
        try:
            while True:
                await asyncio.sleep(0)
        finally:
            cleaned.append(number)

    async def request(number):
        await turns.run("a", work(number))

    tasks = [asyncio.create_task(request(number)) for number in range(10)]
    while len(began) < 10:
        await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert sorted(cleaned) == list(range(10))
