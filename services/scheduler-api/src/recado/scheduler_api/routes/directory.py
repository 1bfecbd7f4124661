from fastapi import Response

from recado.contracts.answers import Page
from recado.contracts.directory import (
    TenantSettings,
    TicketInput,
    TicketMessage,
    TicketRecord,
    UserInput,
    UserRecord,
)
from recado.domain.tenants.directory import Ticket
from recado.scheduler_api.answers import answer
from recado.scheduler_api.call import Call
from recado.scheduler_api.routing import Id, PageNumber, PageSize, Routes
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx
from recado.usecases.tenants import directory, tenant_settings
from recado.usecases.tenants import ticket_lists as queries

routes = Routes("", "Directory")


async def _ticket(call: Call, ticket: Ticket) -> Response:
    portion = await call.query(lambda view: queries.ticket_records(view, [ticket]))
    return answer(portion.records[0])


@routes("GET /settings", None, TenantSettings)
async def get_settings(call: Call) -> Response:
    return answer(await call.read(tenant_settings.settings_of))


@routes("PATCH /settings", "TENANT_ADMIN", TenantSettings)
async def change_settings(call: Call, body: TenantSettings) -> Response:
    """Changing `retentionDays` also needs the permission `MESSAGE_SUPERVISE`."""

    def change(tx: Tx) -> TenantSettings:
        before = tx.settings.retention_days
        settings = tenant_settings.change_settings(tx, body)
        if settings.retention_days != before:
            call.require("MESSAGE_SUPERVISE")
        return settings

    return answer(await call.run(change))


@routes("PUT /users/{id}", "TENANT_ADMIN", UserRecord)
async def put_user(call: Call, id: Id, body: UserInput) -> Response:
    await call.run(lambda tx: directory.put_user(tx, id, body))
    return answer(UserRecord.model_validate({"id": id, **body.model_dump()}))


@routes("GET /tickets", "TENANT_ADMIN", Page[TicketRecord])
async def list_tickets(call: Call, page: PageNumber = 1, limit: PageSize = 10) -> Response:
    return await call.answer_list(lambda view: queries.tickets(view, Paging(page, limit)))


@routes("PUT /tickets/{id}", "TENANT_ADMIN", TicketRecord)
async def put_ticket(call: Call, id: Id, body: TicketInput) -> Response:
    return await _ticket(call, await call.run_bulk(lambda tx: directory.put_ticket(tx, id, body)))


@routes("GET /tickets/{id}", "TENANT_ADMIN", TicketRecord)
async def get_ticket(call: Call, id: Id) -> Response:
    return await _ticket(call, await call.read(lambda tx: directory.live_ticket(tx, id)))


@routes("DELETE /tickets/{id}", "TENANT_ADMIN", TicketRecord, stops_messages=True)
async def delete_ticket(call: Call, id: Id) -> Response:
    return await _ticket(call, await call.run_bulk(lambda tx: directory.delete_ticket(tx, id)))


@routes("GET /tickets/{id}/messages", "TENANT_ADMIN", Page[TicketMessage])
async def list_ticket_messages(
    call: Call, id: Id, page: PageNumber = 1, limit: PageSize = 10
) -> Response:
    return await call.answer_list(
        lambda view: queries.ticket_messages(view, id, Paging(page, limit))
    )
