import pytest

from recado.client import Client
from recado.runtime.auth import KNOWN_PERMISSIONS
from tests.client.wire import wire_to


@pytest.fixture
async def wire(stack):
    async with wire_to(stack.service("scheduler-api")) as it:
        yield it


@pytest.fixture
async def recado(tenant, wire):
    token = tenant.token(permissions=KNOWN_PERMISSIONS)
    async with Client(f"http://{wire.address}", token, attempts=3) as client:
        yield client
