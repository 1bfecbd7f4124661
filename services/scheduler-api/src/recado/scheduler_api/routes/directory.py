from fastapi import APIRouter, Response

from recado.contracts.answers import Data, Page
from recado.contracts.directory import (
    TenantSettings,
    TicketInput,
    TicketMessage,
    TicketRecord,
    UserInput,
    UserRecord,
)
from recado.domain.tenants.directory import Ticket
from recado.scheduler_api.auth import ANY_TOKEN, TENANT_ADMIN, any_of, authorise
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.routing import STOPS_MESSAGES, GuardedRoute
from recado.scheduler_api.urls import Id, PageNumber, PageSize
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx
from recado.usecases.tenants import directory, tenant_settings, ticket_lists

router = APIRouter(tags=["Directory"], route_class=GuardedRoute)


async def _ticket(request: ApiRequest, ticket: Ticket) -> Data[TicketRecord]:
    portion = await request.query(lambda view: ticket_lists.ticket_records(view, [ticket]))
    return Data(data=portion.records[0])


@router.get("/settings", dependencies=[ANY_TOKEN])
async def get_settings(request: ApiRequest) -> Data[TenantSettings]:
    return Data(data=await request.read(tenant_settings.settings_of))


@router.patch("/settings", dependencies=[TENANT_ADMIN])
async def change_settings(request: ApiRequest, body: TenantSettings) -> Data[TenantSettings]:
    """Changing `retentionDays` also needs the permission `MESSAGE_SUPERVISE`."""

    def change(tx: Tx) -> TenantSettings:
        before = tx.settings.retention_days
        settings = tenant_settings.change_settings(tx, body)
        if settings.retention_days != before:
            authorise(request.caller, "MESSAGE_SUPERVISE")
        return settings

    return Data(data=await request.run(change))


@router.get("/users", dependencies=any_of("MESSAGE_SUPERVISE", "TENANT_ADMIN"))
async def list_users(
    request: ApiRequest, page: PageNumber = 1, limit: PageSize = 10
) -> Data[Page[UserRecord]]:
    return Data(data=await request.query(directory.users, Paging(page, limit)))


@router.put("/users/{id}", dependencies=[TENANT_ADMIN])
async def put_user(request: ApiRequest, id: Id, body: UserInput) -> Data[UserRecord]:
    await request.run(directory.put_user, id, body)
    return Data(data=UserRecord.model_validate({"id": id, **body.model_dump()}))


@router.get("/tickets", response_model=Data[Page[TicketRecord]], dependencies=[TENANT_ADMIN])
async def list_tickets(request: ApiRequest, page: PageNumber = 1, limit: PageSize = 10) -> Response:
    return await request.stream_list(ticket_lists.tickets, Paging(page, limit))


@router.put("/tickets/{id}", dependencies=[TENANT_ADMIN])
async def put_ticket(request: ApiRequest, id: Id, body: TicketInput) -> Data[TicketRecord]:
    return await _ticket(request, await request.run_bulk(directory.put_ticket, id, body))


@router.get("/tickets/{id}", dependencies=[TENANT_ADMIN])
async def get_ticket(request: ApiRequest, id: Id) -> Data[TicketRecord]:
    return await _ticket(request, await request.read(directory.live_ticket, id))


@router.delete("/tickets/{id}", dependencies=[TENANT_ADMIN, STOPS_MESSAGES])
async def delete_ticket(request: ApiRequest, id: Id) -> Data[TicketRecord]:
    return await _ticket(request, await request.run_bulk(directory.delete_ticket, id))


@router.get(
    "/tickets/{id}/messages", response_model=Data[Page[TicketMessage]], dependencies=[TENANT_ADMIN]
)
async def list_ticket_messages(
    request: ApiRequest, id: Id, page: PageNumber = 1, limit: PageSize = 10
) -> Response:
    return await request.stream_list(ticket_lists.ticket_messages, id, Paging(page, limit))
