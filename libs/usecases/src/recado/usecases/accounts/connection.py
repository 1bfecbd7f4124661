"""Asks the gateway whether an account's phone is connected."""

import time

from msgspec import Struct

from recado.domain.gateway import SeenConnection
from recado.gateways.evolution.client import Gateway


class ConnectionCheck(Struct, frozen=True, gc=False):
    """What the gateway said of an instance, and when this process began to ask."""

    instance: str
    connection: SeenConnection
    began: float


async def check_connection(gateway: Gateway, instance: str) -> ConnectionCheck:
    began = time.monotonic()
    return ConnectionCheck(instance, await gateway.connection(instance), began)
