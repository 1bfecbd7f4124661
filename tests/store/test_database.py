import asyncio
from contextlib import AsyncExitStack

import asyncpg
import pytest

from recado.store.database import Database, Unavailable


def raising(state):
    return f"DO $$ BEGIN RAISE SQLSTATE '{state}'; END $$"


@pytest.mark.parametrize("state", ["08006", "25006", "40001", "40P01", "53100", "55P03", "57P01"])
async def test_an_error_that_passes_is_an_outage(database, state):
    with pytest.raises(Unavailable):
        await database.fetch(raising(state))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT no_such_column FROM log",
        "SELEKT",
        "SELECT 1 / 0",
        raising("42501"),
        raising("XX001"),
    ],
)
async def test_any_other_error_is_a_fault(database, sql):
    with pytest.raises(asyncpg.PostgresError):
        await database.fetch(sql)
    assert await database.value("SELECT 1") == 1


async def test_a_database_that_is_not_there_yet_is_an_outage(url):
    async with Database(url + "_missing", name="test") as database:
        with pytest.raises(Unavailable, match="does not exist"):
            await database.now()


async def test_one_tenant_cannot_take_the_whole_pool(database):
    async with AsyncExitStack() as held:
        taking = [
            asyncio.create_task(held.enter_async_context(database.connection(None, tenant="noisy")))
            for _ in range(20)
        ]
        await asyncio.wait(taking[:4])
        assert await database.value("SELECT 1", tenant="quiet") == 1
        assert await database.value("SELECT 2") == 2
        assert sum(task.done() for task in taking) == 4
        for task in taking:
            task.cancel()
