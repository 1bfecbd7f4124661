import pytest

from recado.devstack.infrastructure import Infrastructure


@pytest.fixture(scope="session")
async def infrastructure(tmp_path_factory):
    """One Postgres and one Kafka for the whole run: `database_url` and `kafka_servers`."""
    async with Infrastructure(tmp_path_factory.mktemp("infrastructure")) as running:
        yield running


@pytest.fixture
async def database_url(infrastructure):
    """An empty database of the test's own."""
    async with infrastructure.temporary_database() as url:
        yield url
