import asyncio
from collections.abc import Awaitable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Path

from recado.contracts.answers import Data, Results
from recado.contracts.gateways import GatewayId, GatewayInput, GatewayRecord, GatewayWithToken
from recado.scheduler_api.auth import GATEWAY_ADMIN
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.routing import GuardedRoute
from recado.scheduler_api.urls import Id
from recado.store.database import ANSWER_SECONDS

router = APIRouter(
    prefix="/gateways", tags=["Gateways"], route_class=GuardedRoute, dependencies=[GATEWAY_ADMIN]
)
T = TypeVar("T")


async def _in_time(work: Awaitable[T]) -> T:
    async with asyncio.timeout(ANSWER_SECONDS):
        return await work


@router.get("")
async def list_gateways(request: ApiRequest) -> Data[Results[GatewayRecord]]:
    """They are the installation's, whichever tenant the token names."""
    return Data(data=Results(results=await _in_time(request.wiring.definitions.all())))


@router.get("/{id}")
async def get_gateway(request: ApiRequest, id: Id) -> Data[GatewayRecord]:
    return Data(data=await _in_time(request.wiring.definitions.one(id)))


@router.put("/{id}")
async def put_gateway(
    request: ApiRequest, id: Annotated[GatewayId, Path()], body: GatewayInput
) -> Data[GatewayWithToken]:
    """No answer shows the credentials, so each `PUT` repeats them."""
    return Data(data=await _in_time(request.wiring.definitions.put(id, body)))


@router.delete("/{id}")
async def delete_gateway(request: ApiRequest, id: Id) -> Data[GatewayRecord]:
    return Data(data=await _in_time(request.wiring.definitions.delete(id)))
