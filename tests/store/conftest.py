import pytest

from recado.store.database import Database
from recado.store.migrate import migrate


@pytest.fixture(scope="package")
async def url(infrastructure):
    async with infrastructure.temporary_database() as url:
        await migrate(url)
        yield url


@pytest.fixture
async def database(url):
    async with Database(url, name="test") as database:
        yield database
