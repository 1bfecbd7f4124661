import asyncio
from contextlib import suppress

from fastapi import Response

from recado.contracts.answers import Results
from recado.contracts.directory import AccountInput, AccountRecord, AccountWebhook
from recado.domain.accounts.account import Account
from recado.domain.refusal import Refusal
from recado.scheduler_api.answers import answer
from recado.scheduler_api.call import Call
from recado.scheduler_api.routing import Id, Routes
from recado.store.database import Unavailable
from recado.store.tables import ACCOUNTS
from recado.usecases.accounts import bindings, instances
from recado.usecases.accounts import bindings as queries
from recado.usecases.accounts.account_records import account_record
from recado.usecases.plumbing.tx import Tx

routes = Routes("/whatsapp/accounts", "Directory")

# After this, connection-monitor takes over what the gateway has still to be told.
WEBHOOK_SECONDS = 2


def _record(call: Call, account: Account) -> AccountRecord:
    return account_record(account, registers_webhooks=call.wiring.webhooks.url is not None)


async def _turn_webhook_off(call: Call, unbound: Account) -> None:
    webhooks = call.wiring.webhooks
    if webhooks.secrets is not None:
        await webhooks.turn_off(unbound.instance, webhooks.secrets.of(call.tenant, unbound))


@routes("GET /", "MESSAGE_READ", Results[AccountRecord])
async def list_my_accounts(call: Call) -> Response:
    accounts = await call.read(lambda tx: queries.accounts_of(tx, call.user))
    return answer(Results(results=[_record(call, account) for account in accounts]))


@routes("PUT /{id}", "PLATFORM_ADMIN", AccountRecord)
async def put_account(call: Call, id: Id, body: AccountInput) -> Response:
    wiring = call.wiring
    inspection = await instances.inspect(
        wiring.gateway, body.instance, instances.AT_BINDING_SECONDS
    )

    def bind(tx: Tx) -> tuple[Account | None, Account]:
        return tx.get(ACCOUNTS, id), bindings.put_account(tx, id, body, inspection)

    old, account = await call.run_bulk(bind)
    with suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(WEBHOOK_SECONDS):
            account = await wiring.webhooks.keep(call.tenant, account, by_hand=True)
            if old is not None and not old.removed and old.instance != account.instance:
                await _turn_webhook_off(call, old)
    return answer(_record(call, account))


@routes("DELETE /{id}", "PLATFORM_ADMIN", AccountRecord)
async def delete_account(call: Call, id: Id) -> Response:
    account = await call.run_bulk(lambda tx: bindings.delete_account(tx, id))
    with suppress(TimeoutError):
        async with asyncio.timeout(WEBHOOK_SECONDS):
            await _turn_webhook_off(call, account)
    return answer(_record(call, account))


@routes("GET /{id}/webhook", "PLATFORM_ADMIN", AccountWebhook)
async def get_account_webhook(call: Call, id: Id) -> Response:
    """For a system that has the instance's webhook and forwards its events to recado."""
    account, webhooks = await call.read(lambda tx: tx.bound_account(id)), call.wiring.webhooks
    if webhooks.secrets is None:
        detail = "recado takes no webhooks until the operator sets RECADO_SECRETS_KEY."
        raise Refusal("notFound", detail, "webhookOff")
    return answer(
        AccountWebhook(url=webhooks.url, secret=webhooks.secrets.of(call.tenant, account))
    )
