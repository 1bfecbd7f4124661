"""A notifier goes on past a failed event once its retry is saved, so that save must hold."""

from datetime import UTC, datetime

import pytest

from recado.store import deliveries, recovery
from recado.store.database import Database, Unavailable
from recado.store.deliveries import Progress, Retry
from recado.store.feed import Place
from recado.store.migrate import migrate

KEY, NOW = ("tenant", "endpoint"), datetime.now(UTC)
RETRY = Retry(Place(1, 1), 1, NOW)
PAST_A_FAILURE = {KEY: Progress(Place(2, 0), NOW, {RETRY.place: (RETRY, NOW)})}


@pytest.fixture
async def database(database_url):
    await migrate(database_url)
    async with Database(database_url, name="test") as database:
        await database.fetch("INSERT INTO endpoint VALUES ($1, $2, '', true, true)", *KEY)
        yield database


async def test_a_restarted_database_refuses_a_save_until_it_has_been_compared(database):
    await database.fetch("UPDATE installation SET server = 'before the restart'")
    with pytest.raises(Unavailable):
        await deliveries.save(database, PAST_A_FAILURE, 0, NOW)

    await database.fetch(recovery.MARK_CHECKED)
    await deliveries.save(database, PAST_A_FAILURE, 0, NOW)
    assert await deliveries.lease_retries(database, {KEY: 1}, NOW) == {KEY: [RETRY]}


async def test_a_save_waits_for_the_disk(database):
    # A test cannot time a crash between a commit and its flush, so the row notes the setting.
    noting = "ADD waited text DEFAULT current_setting('synchronous_commit')"
    await database.fetch(f"ALTER TABLE endpoint_retry {noting}")
    await deliveries.save(database, PAST_A_FAILURE, 0, NOW)
    assert await database.value("SELECT waited FROM endpoint_retry") == "on"
