import asyncio
from itertools import chain, repeat
from math import inf
from types import SimpleNamespace

import asyncpg
import pytest

from recado.store import runner as runner_module
from recado.store.database import Unavailable
from recado.store.runner import BATCH_BYTES, TRANSACTIONS, Runner
from recado.store.session import Session
from recado.store.tables import MESSAGES
from recado.store.turns import TURN_BYTES
from tests.store.rows import WORDS, add, job, new_tenant, put, words_of
from tests.support.locks import locked
from tests.support.waiting import eventually


@pytest.fixture
def commits():
    return []


@pytest.fixture
async def run(database, commits):
    return Runner(database, Session, commits.append).run


async def test_calls_that_come_together_share_a_transaction(run, commits):
    tenants = [new_tenant() for _ in range(5)]
    await asyncio.gather(*(run(tenant, add(word), "one") for word in "abc" for tenant in tenants))
    await eventually(lambda: len(commits) == 5)
    assert len({session.now for session in commits}) == 1


async def test_locked_tenants_delay_no_other_and_then_go_on_in_order(run, url):
    held, busy = [new_tenant() for _ in range(TRANSACTIONS["waiting"] + 10)], new_tenant()
    async with locked(url, *held):
        waiting = [run(tenant, add(word), "one") for word in "abc" for tenant in held]
        for _ in range(20):
            # It misses its lock now and then, as any tenant does that two services write to.
            async with locked(url, busy):
                call = run(busy, add("x"))
                await run(new_tenant(), add("x"))
            await call
        assert not any(call.done() for call in waiting)
    assert (await asyncio.gather(*waiting))[-len(held) :] == ["abc"] * len(held)


async def test_locked_tenants_wait_in_one_transaction_and_leave_one_that_stays_locked(
    run, url, database, commits
):
    async def one_waits():
        sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        return await database.value(f"{sql} AND wait_event = 'advisory'") == 1

    tenants = [new_tenant() for _ in range(5)]
    async with locked(url, *tenants):
        calls = [run(tenant, add("a")) for tenant in tenants]
        await eventually(one_waits)
    await asyncio.gather(*calls)
    await eventually(lambda: len(commits) == 5)
    assert len({session.now for session in commits}) == 1

    async with locked(url, tenants[2]):
        async with locked(url, *tenants[:2], *tenants[3:]):
            calls = [run(tenant, add("b")) for tenant in tenants]
            await eventually(one_waits)
        stuck = calls.pop(2)
        assert await asyncio.gather(*calls) == ["ab"] * 4
        assert not stuck.done()
    assert await stuck == "ab"


async def test_calls_fail_together_once_their_lock_has_been_held_for_too_long(
    run, url, database, monkeypatch
):
    monkeypatch.setattr(runner_module, "LOCK_SECONDS", 0.1)
    monkeypatch.setitem(TRANSACTIONS, "waiting", 0)
    async with locked(url, tenant := new_tenant()):
        calls = [run(tenant, add("a"), "one") for _ in range(500)]
        errors = await asyncio.gather(*calls, return_exceptions=True)
    assert {type(error) for error in errors} == {Unavailable}
    assert await run(tenant, add("b")) == "b"


async def test_large_rows_are_written_and_read_in_bounded_turns(run, commits, monkeypatch):
    monkeypatch.setattr(runner_module, "_ALONE_SECONDS", 3600)

    def length_of(number):
        return lambda session: len(session.existing(MESSAGES, f"m{number}").body)

    tenant, body = new_tenant(), "x" * 65_000
    await asyncio.gather(*(run(tenant, put(job(n, body))) for n in range(300)))
    for _ in range(2):
        await run(tenant, add("a"))  # Its calls now seem light again.
    lengths = await asyncio.gather(*(run(tenant, length_of(n)) for n in range(300)))
    assert lengths == [65_000] * 300
    assert max(session.weight for session in commits) <= 2 * BATCH_BYTES
    assert sorted(session.weight for session in commits)[-3] <= 2 * TURN_BYTES


async def test_a_quiet_tenant_does_not_wait_behind_a_backlog(run):
    noisy = new_tenant()
    backlog = [run(noisy, put(job(n))) for n in range(10_000)]
    await run(new_tenant(), add("a"))
    assert sum(call.done() for call in backlog) < 2000
    await asyncio.gather(*backlog)


async def test_a_tenant_that_stops_being_heavy_is_not_left_between_the_lanes(run, monkeypatch):
    tenant = new_tenant()
    for readings_before_the_change in range(6):
        # These are light each, and heavy together.
        await asyncio.gather(*(run(tenant, put(job(n, "x" * 2000))) for n in range(30)))
        await run(tenant, put(job(1)))
        clock = chain([0] * readings_before_the_change, repeat(inf))
        monkeypatch.setattr(runner_module, "time", SimpleNamespace(monotonic=clock.__next__))
        await asyncio.wait_for(run(tenant, put(job(1))), 10)
        monkeypatch.undo()


async def test_a_call_that_cannot_be_written_fails_alone(run, database):
    tenant, other = new_tenant(), new_tenant()
    unwritable = run(tenant, lambda session: session.put(WORDS, "a\x00", "x"), "one")
    calls = [run(name, add(word), "one") for word in "abcdefg" for name in (tenant, other)]
    with pytest.raises(asyncpg.DataError):
        await unwritable
    await asyncio.gather(*calls)
    assert await words_of(database, tenant) == await words_of(database, other) == "abcdefg"


async def test_a_call_whose_caller_has_given_up_has_no_effect(run):
    tenant = new_tenant()
    run(tenant, add("a"), "one").cancel()
    assert await run(tenant, add("b"), "one") == "b"
