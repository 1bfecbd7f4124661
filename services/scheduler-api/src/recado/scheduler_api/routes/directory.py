import asyncio
from contextlib import suppress

from fastapi import Response

from recado.contracts.answers import Page, Results
from recado.contracts.directory import (
    AccountInput,
    AccountRecord,
    TenantSettings,
    TicketInput,
    TicketMessage,
    TicketRecord,
    UserInput,
    UserRecord,
)
from recado.domain.accounts import Account
from recado.domain.directory import Ticket
from recado.scheduler_api.call import Call, answer
from recado.scheduler_api.routing import Id, PageNumber, PageSize, Routes
from recado.store.database import Unavailable
from recado.usecases import directory, webhooks
from recado.usecases.queries import Paging
from recado.usecases.queries import directory as queries
from recado.usecases.views.accounts import account_record

routes = Routes("", "Directory")

# After this, connection-monitor takes the registration over.
REGISTER_WEBHOOK_SECONDS = 2


async def _ticket(call: Call, ticket: Ticket) -> Response:
    return answer((await call.query(lambda view: queries.ticket_records(view, [ticket])))[0])


def _account(call: Call, account: Account) -> AccountRecord:
    return account_record(account, registers_webhooks=call.wiring.hook is not None)


@routes("GET /settings", None, TenantSettings)
async def get_settings(call: Call) -> Response:
    return answer(await call.read(lambda tx: tx.tenant.settings))


@routes("PATCH /settings", "TENANT_ADMIN", TenantSettings)
async def change_settings(call: Call, body: TenantSettings) -> Response:
    return answer(await call.run(lambda tx: directory.change_settings(tx, body)))


@routes("PUT /users/{id}", "TENANT_ADMIN", UserRecord)
async def put_user(call: Call, id: Id, body: UserInput) -> Response:
    user = await call.run(lambda tx: directory.put_user(tx, id, body))
    return answer(UserRecord.model_validate({"id": id, **user.model_dump()}))


@routes("GET /tickets", "TENANT_ADMIN", Page[TicketRecord])
async def list_tickets(call: Call, page: PageNumber = 1, limit: PageSize = 10) -> Response:
    return answer(await call.query(lambda view: queries.tickets(view, Paging(page, limit))))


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
    return answer(
        await call.query(lambda view: queries.ticket_messages(view, id, Paging(page, limit)))
    )


@routes("GET /whatsapp/accounts", "MESSAGE_READ", Results[AccountRecord])
async def list_my_accounts(call: Call) -> Response:
    accounts = await call.read(lambda tx: queries.accounts_of(tx, call.user))
    return answer(Results(results=[_account(call, account) for account in accounts]))


@routes("PUT /whatsapp/accounts/{id}", "PLATFORM_ADMIN", AccountRecord)
async def put_account(call: Call, id: Id, body: AccountInput) -> Response:
    account = await call.run_bulk(lambda tx: directory.put_account(tx, id, body))
    wiring = call.wiring
    if wiring.hook is not None:
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(REGISTER_WEBHOOK_SECONDS):
                account = await webhooks.register(
                    wiring.core, wiring.gateway, wiring.hook, call.tenant, account
                )
    return answer(_account(call, account))


@routes("DELETE /whatsapp/accounts/{id}", "PLATFORM_ADMIN", AccountRecord)
async def delete_account(call: Call, id: Id) -> Response:
    return answer(_account(call, await call.run_bulk(lambda tx: directory.delete_account(tx, id))))
