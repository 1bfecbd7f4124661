import pytest

from recado.devstack.postgres_pair import PostgresPair
from tests.devstack.test_servers import query

WORDS = "SELECT string_agg(word, ' ' ORDER BY word) FROM words"


@pytest.fixture
async def pair(tmp_path):
    pair = PostgresPair(tmp_path)
    try:
        await pair.start()
        await query(pair.url, "CREATE TABLE words AS SELECT 'a' AS word")
        yield pair
    finally:
        await pair.stop()


async def test_a_promoted_standby_lacks_just_what_came_after_it_was_cut_off(pair):
    for kept, expected in (("b", "a b"), ("c", "a b c")):
        old_primary = pair.primary
        await query(pair.url, f"INSERT INTO words VALUES ('{kept}')")
        await pair.cut_off_standby()
        await query(pair.url, "INSERT INTO words VALUES ('lost')")

        await pair.fail_over()

        assert not old_primary.process.running
        assert await query(pair.url, WORDS) == expected
        await pair.rebuild_standby()
        assert await query(old_primary.url, "SELECT pg_is_in_recovery()")


async def test_a_restore_takes_the_database_back_to_its_dump(pair, tmp_path):
    await pair.primary.dump("postgres", tmp_path / "dump")
    await query(pair.url, "INSERT INTO words VALUES ('lost')")

    await pair.primary.restore("postgres", tmp_path / "dump")

    assert await query(pair.url, WORDS) == "a"
