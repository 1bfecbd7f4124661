"""The installation's gateways. These need the permission `GATEWAY_ADMIN`."""

from ...contracts.answers import Results
from ...contracts.gateways import GatewayInput, GatewayRecord, GatewayWithToken
from ..calls import Calls, escaped


class GatewayRoutes(Calls):
    async def gateways(self) -> list[GatewayRecord]:
        return (await self.call("GET", "/gateways", Results[GatewayRecord])).results

    async def gateway(self, id: str) -> GatewayRecord:
        return await self.call("GET", f"/gateways/{escaped(id)}", GatewayRecord)

    async def put_gateway(self, id: str, gateway: GatewayInput) -> GatewayWithToken:
        return await self.call("PUT", f"/gateways/{escaped(id)}", GatewayWithToken, gateway)

    async def delete_gateway(self, id: str) -> GatewayRecord:
        return await self.call("DELETE", f"/gateways/{escaped(id)}", GatewayRecord)
