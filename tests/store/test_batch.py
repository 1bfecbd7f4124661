import itertools

import pytest

from recado.store.batch import Work
from recado.store.loading import TooHeavy
from tests.store.rows import WORDS, add, job, new_tenant, put, transact, words_of
from tests.support.locks import locked


async def test_a_call_that_fails_undoes_only_itself(database):
    def fails_late(session):
        add("x")(session)
        raise ValueError

    tenant, calls = new_tenant(), [Work(it, "one") for it in (add("a"), fails_late, add("b"))]
    await transact(database, {tenant: calls})
    assert [it.result for it in calls] == ["a", None, "ab"]
    assert isinstance(calls[1].error, ValueError)
    assert await words_of(database, tenant) == "ab"


async def test_a_sequence_keeps_its_order_when_its_first_call_needs_more_loads(database):
    def slow(session):
        for row in "pqr":
            session.get(WORDS, row)
        add("1")(session)

    tenant = new_tenant()
    await transact(database, {tenant: [Work(slow, "one"), Work(add("2"), "one"), Work(add("0"))]})
    assert await words_of(database, tenant) == "012"


async def test_a_call_that_never_finds_its_rows_fails_alone(database, monkeypatch):
    monkeypatch.setattr("recado.store.batch.MOST_STOPS", 20)
    rows = map(str, itertools.count())
    endless, tenant = Work(lambda session: session.get(WORDS, next(rows))), new_tenant()
    await transact(database, {tenant: [endless, Work(add("a"))]})
    assert isinstance(endless.error, RuntimeError)
    assert await words_of(database, tenant) == "a"


async def test_a_locked_tenant_is_left_out_and_the_others_are_written(database, url):
    held, free = new_tenant(), new_tenant()
    async with locked(url, held):
        await transact(database, {held: [Work(add("a"))], free: [Work(add("b"))]})
    assert [await words_of(database, it) for it in (held, free)] == [None, "b"]


@pytest.mark.parametrize("limited", ["batch", "tenant"])
async def test_work_over_its_weight_stops_at_once_and_writes_nothing(database, limited):
    tenant, other = new_tenant(), new_tenant()
    large = [Work(put(job(n, "x" * 60_000))) for n in range(100)]
    runs = []
    calls = {other: [Work(add("a"))], tenant: [*large, Work(runs.append)]}
    limits = (1_000_000,) if limited == "batch" else (10**9, {tenant: 1_000_000})
    with pytest.raises(TooHeavy):
        await transact(database, calls, *limits)
    assert not runs
    assert await words_of(database, other) is None
