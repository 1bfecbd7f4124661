"""One stack for this folder, on a Postgres pair of its own. Its tests take the database back."""

import pytest

from recado.devstack.infrastructure import Infrastructure
from recado.usecases.plumbing.core import RUN_TWICE
from tests.campaigns.queues import Queue
from tests.recovery.going_back import Backup
from tests.support.stacks import quick_stack


@pytest.fixture(scope="package")
async def recovering_stack(infrastructure, tmp_path_factory):
    directory = tmp_path_factory.mktemp("recovery")
    environment = {RUN_TWICE: "1", "RECADO_SEND_TIMEOUT_SECONDS": "20"}
    environment["RECADO_STALE_CLAIM_SECONDS"] = "40"
    kafka = infrastructure.kafka_servers
    async with (
        Infrastructure(directory / "servers", standby=True, kafka_servers=kafka) as servers,
        quick_stack(directory, servers, environment=environment) as stack,
    ):
        yield stack


@pytest.fixture
async def stack(recovering_stack):
    yield recovering_stack
    services = [replica for group in recovering_stack.replicas.values() for replica in group]
    died = {it.name: it.log_tail() for it in services if it.died}
    for service in services:
        await service.start()
    assert not died


@pytest.fixture
def backup(stack, tmp_path):
    return Backup(stack, tmp_path / "dump")


@pytest.fixture
def new_queue(stack, gateway, make_tenant):
    """Makes a tenant with one account, which takes the account's settings."""

    async def make(**settings):
        tenant = await make_tenant(stack)
        return Queue(tenant, await tenant.account(**settings), gateway)

    return make
