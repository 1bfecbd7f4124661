"""One stack, on its own servers, that these tests break in turn and that is mended after each."""

import asyncio

import pytest

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.service import SERVICES
from tests.faults.lines import SEND_TIMEOUT, Line
from tests.support.stacks import quick_stack

SETTINGS = {
    "RECADO_SEND_TIMEOUT_SECONDS": str(SEND_TIMEOUT),
    "RECADO_STALE_CLAIM_SECONDS": str(SEND_TIMEOUT + 3),
    "RECADO_KAFKA_SESSION_TIMEOUT_SECONDS": "3",
}


@pytest.fixture(scope="package")
async def breakable_stack(tmp_path_factory):
    directory, replicas = tmp_path_factory.mktemp("faults"), dict.fromkeys(SERVICES, 2)
    async with quick_stack(directory, environment=SETTINGS, replicas=replicas) as stack:
        yield stack


@pytest.fixture
async def stack(breakable_stack):
    yield breakable_stack
    processes = breakable_stack.processes
    died = {process.name: process.log_tail() for process in processes if process.died}
    for process in processes:
        process.thaw()
    await asyncio.gather(*(process.start() for process in processes))
    assert not died


@pytest.fixture
async def gateway(stack):
    async with GatewayControl(stack.gateway_url) as control:
        yield control
        await control.clear_faults()
        await control.configure(history=True, webhook_copies=1, latency_seconds=0)


@pytest.fixture
def new_line(stack, gateway, make_tenant):
    """Makes a tenant with one account, which takes the account's settings."""

    async def make(**settings):
        tenant = await make_tenant(stack)
        return Line(tenant, await tenant.account(**settings), gateway)

    return make
