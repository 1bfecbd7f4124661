from dataclasses import dataclass

import pytest

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.gateway.server import SimulatedGateway
from tests.support.cloud import OPERATOR
from tests.support.tenant import data


@dataclass
class Server:
    id: str
    body: dict
    control: GatewayControl


@pytest.fixture
def operator(tenant):
    return tenant.client(permissions=OPERATOR)


@pytest.fixture
async def second(tenant, operator):
    """Another Evolution server, defined as a gateway."""
    key = f"key-of-{tenant.id}"
    async with SimulatedGateway(key=key) as server, GatewayControl(server.url) as control:
        body = {"provider": "evolution", "url": server.url, "key": key}
        data(await operator.put(f"/gateways/second-{tenant.id}", json=body))
        yield Server(f"second-{tenant.id}", body, control)
