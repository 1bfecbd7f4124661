import asyncpg
import pytest

from tests.campaigns.queues import Queue
from tests.support.stacks import quick_stack

LIMITS = {
    "RECADO_TENANT_SOCKETS": "2",
    "RECADO_TENANT_MEDIA_MIB": "3",
    "RECADO_TENANT_TEXT_PER_DAY": "1000",
    "RECADO_TENANT_OPEN_CAMPAIGNS": "2",
    "RECADO_TENANT_REQUESTS_PER_SECOND": "40",
    "RECADO_REQUEST_TIMEOUT_SECONDS": "1",
    "RECADO_MEDIA_HOSTS": "127.0.0.1",
    "RECADO_MAX_ATTEMPTS": "1",
    "RECADO_MEDIA_RETENTION_DAYS": "0.00001",
    "RECADO_PRUNE_SECONDS": "0.5",
}


@pytest.fixture(scope="package")
async def limited(infrastructure, tmp_path_factory):
    """A stack whose tenants soon reach their limits."""
    directory = tmp_path_factory.mktemp("limited-stack")
    async with quick_stack(directory, infrastructure, environment=LIMITS) as stack:
        yield stack


@pytest.fixture
async def make_queue(make_tenant, gateway):
    """A fresh tenant's account. Only the shared stack's has a gateway that it can look at."""

    async def make(stack):
        tenant = await make_tenant(stack)
        return Queue(tenant, await tenant.account(), gateway)

    return make


@pytest.fixture
async def stored():
    """How many rows of a table a queue's tenant has."""

    async def count(queue, table):
        connection = await asyncpg.connect(queue.tenant.stack.database_url)
        try:
            sql = f"SELECT count(*) FROM {table} WHERE tenant = $1"
            return await connection.fetchval(sql, queue.tenant.id)
        finally:
            await connection.close()

    return count
