import asyncio
import random
from collections import Counter

import pytest

from recado.store.shares import Shares


async def test_tenants_that_wait_are_served_in_turn():
    shares, served = Shares(1), []

    async def use(tenant):
        async with shares.taken(tenant):
            served.append(tenant)
            await asyncio.sleep(0)

    await asyncio.gather(*map(use, "aaaaabbc"))
    assert "".join(served) == "aabcabaa"


async def test_a_tenant_at_its_share_leaves_room_for_another():
    shares = Shares(9)
    async with shares.taken("noisy", 1000):
        assert not shares.has_room("noisy", 1)
        assert shares.has_room("quiet", 3)


@pytest.mark.parametrize("seed", range(20))
async def test_no_limit_is_passed_and_nothing_is_lost_whoever_gives_up(seed):
    chance, shares, held = random.Random(seed), Shares(10, 6), Counter()

    async def use(tenant, amount):
        async with shares.taken(tenant, amount):
            held[tenant] += amount
            try:
                assert held[tenant] <= 6
                assert held.total() <= 10
                for _ in range(chance.randrange(3)):
                    await asyncio.sleep(0)
            finally:
                held[tenant] -= amount

    tasks = [
        asyncio.create_task(use(chance.choice("abc"), chance.randint(1, 6))) for _ in range(80)
    ]
    for task in chance.sample(tasks, 40):
        await asyncio.sleep(0)
        task.cancel()
    await asyncio.wait(tasks)
    assert not any(task.exception() for task in tasks if not task.cancelled())
    async with asyncio.timeout(5), shares.taken("a", 6), shares.taken("b", 4):
        assert not shares.has_room("c", 1)
