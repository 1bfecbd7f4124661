"""What stands in for a gateway that this process has no usable definition of."""

from recado.domain.gateway import USUAL_ABILITIES, Offline, Outcome, Outgoing, SeenConnection
from recado.gateways.interface import Finding, Gateway


class Undefined(Gateway):
    """It holds its accounts' queues, as an outage would. `why` is for the operator."""

    abilities = USUAL_ABILITIES

    def __init__(self, why: str) -> None:
        self.why = why

    async def close(self) -> None:
        """It has no connections."""

    async def connection(self, instance: str) -> SeenConnection:
        return "gateway_undefined"

    async def send(self, instance: str, outgoing: Outgoing, **_: object) -> Outcome:
        return Offline("gateway_undefined")

    async def examine(self) -> list[Finding]:
        return [Finding("FAIL", self.why)]
