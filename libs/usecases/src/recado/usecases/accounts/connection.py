"""Asks the gateway whether an account's phone is connected."""

import time

from msgspec import Struct

from recado.domain.gateway import Instance, SeenConnection
from recado.usecases.gateways.registry import Gateways


class ConnectionCheck(Struct, frozen=True, gc=False):
    """What the gateway said of an instance, and when this process began to ask."""

    place: Instance
    connection: SeenConnection
    began: float


async def check_connection(gateways: Gateways, place: Instance) -> ConnectionCheck:
    gateway, began = await gateways.get(place.gateway), time.monotonic()
    return ConnectionCheck(place, await gateway.connection(place.name), began)
