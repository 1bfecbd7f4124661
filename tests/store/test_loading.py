import pytest
from msgspec.structs import replace

from recado.store.batch import Work
from recado.store.loading import CHUNK_BYTES, TooHeavy, load
from recado.store.lookups import IN_SUB_QUEUE, SCANS
from recado.store.session import START, Session
from recado.store.tables import MESSAGES
from tests.store.rows import NOW, job, new_tenant, put, read, transact

LARGE = "😀" * 25_000


async def with_jobs(database, count, body="Hello"):
    tenant = new_tenant()
    await transact(database, {tenant: [Work(put(*(job(n, body) for n in range(1, count + 1))))]})
    return tenant


async def test_rows_that_do_not_fit_are_weighed_for_their_tenant_and_not_read(database):
    names = await with_jobs(database, 20, LARGE), await with_jobs(database, 20)
    heavy, light = sessions = [Session(name, 0, NOW, 0) for name in names]
    for session in sessions:
        for n in range(1, 21):
            session.prefetch(MESSAGES, f"m{n}")
    async with database.connection() as connection:
        with pytest.raises(TooHeavy):
            await load(connection, sessions, 1_000_000)
    assert light.weight < 10_000 < 2_000_000 < heavy.weight
    assert not any(heavy.stored[MESSAGES].values())


@pytest.mark.parametrize(
    ("body", "most"), [("Hello", 7), (LARGE, 1 + CHUNK_BYTES // 100_000)], ids=["small", "large"]
)
async def test_chunks_are_bounded_by_rows_and_by_bytes_and_miss_nothing(database, body, most):
    tenant, scope = await with_jobs(database, 21, body), SCANS["contact"]
    chunks, since = [], START
    while since is not None:
        chunk = await read(database, tenant, lambda it, at=since: it.chunk(scope, ("ana",), 7, at))
        chunks.append([it.arrival for it in chunk.rows])
        since = chunk.go_on_from
    assert [arrival for chunk in chunks for arrival in chunk] == list(range(1, 22))
    assert max(map(len, chunks)) == most


async def test_a_selection_reads_further_when_the_transaction_has_emptied_its_first_rows(database):
    def cancel_head(session):
        (head,) = session.select(IN_SUB_QUEUE, ("main", "jobs:individual"), 1)
        session.put(MESSAGES, head.id, replace(head, status="cancelled"))
        return head.arrival

    tenant, calls = await with_jobs(database, 30), [Work(cancel_head, "one") for _ in range(25)]
    await transact(database, {tenant: calls})
    assert [it.result for it in calls] == list(range(1, 26))


async def test_a_selection_has_what_the_transaction_has_added_to_it(database):
    def add_and_select(session):
        put(job(0))(session)
        return [it.arrival for it in session.select(IN_SUB_QUEUE, ("main", "jobs:individual"), 3)]

    assert await read(database, await with_jobs(database, 5), add_and_select) == [0, 1, 2]
