from fastapi import APIRouter, Response

from recado.contracts.answers import Data
from recado.contracts.contacts import ContactExport, Erased
from recado.scheduler_api.auth import MESSAGE_SUPERVISE, TENANT_ADMIN
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.responses import data_stream
from recado.scheduler_api.routing import GuardedRoute
from recado.scheduler_api.urls import Id
from recado.usecases.contacts import erasure, export

router = APIRouter(
    prefix="/contacts",
    tags=["Personal data"],
    dependencies=[TENANT_ADMIN, MESSAGE_SUPERVISE],
    route_class=GuardedRoute,
)


@router.get("/{number}/export", response_model=Data[ContactExport])
async def export_contact(request: ApiRequest, number: Id) -> Response:
    """All that is held about the contact, under any form of their number."""
    pieces = export.export_contact(request.wiring.core, request.tenant, number)
    return await data_stream(request, pieces)


@router.delete("/{number}")
async def erase_contact(request: ApiRequest, number: Id) -> Data[Erased]:
    """Cancels what waits for the contact, and erases their number, texts and files for good."""
    erased = await erasure.erase_contact(request.wiring.core, request.tenant, request.user, number)
    return Data(data=Erased(erased=erased))
