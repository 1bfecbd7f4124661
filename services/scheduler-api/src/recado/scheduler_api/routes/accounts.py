import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query

from recado.contracts.answers import Data
from recado.contracts.directory import (
    AccountInput,
    AccountList,
    AccountRecord,
    AccountWebhook,
    TransferInput,
)
from recado.contracts.gateways import Pairing, PairInput
from recado.domain.accounts.account import Account
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.tenants.actor import Actor
from recado.scheduler_api.auth import PLATFORM_ADMIN, any_of, authorise, authorise_any
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.routing import GuardedRoute
from recado.scheduler_api.urls import Id, PageNumber, PageSize
from recado.store.database import ANSWER_SECONDS, Unavailable
from recado.store.tables import ACCOUNTS
from recado.usecases.accounts import bindings
from recado.usecases.accounts.account_records import account_record
from recado.usecases.gateways import pairing
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx

router = APIRouter(prefix="/whatsapp/accounts", tags=["Directory"], route_class=GuardedRoute)

# A request waits this long for the gateway to set a webhook. connection-monitor does the rest.
WEBHOOK_SECONDS = 2
# Making an instance, or its first QR, takes the gateway up to this long.
_GATEWAY_SECONDS = 25
_SEE_ALL = ("MESSAGE_SUPERVISE", "PLATFORM_ADMIN")


def _record(request: ApiRequest, account: Account) -> AccountRecord:
    return account_record(account, registers_webhooks=request.wiring.webhooks.url is not None)


async def _turn_webhook_off(request: ApiRequest, unbound: Account) -> None:
    webhooks = request.wiring.webhooks
    if webhooks.secrets is not None:
        await webhooks.turn_off(unbound.place, webhooks.secrets.of(request.tenant, unbound))


@router.get("", dependencies=any_of("MESSAGE_READ", *_SEE_ALL))
async def list_my_accounts(
    request: ApiRequest,
    of_tenant: Annotated[bool, Query(alias="all")] = False,
    page: PageNumber = 1,
    limit: PageSize = 10,
) -> Data[AccountList]:
    """Those that the caller owns or is a member of, which needs `MESSAGE_READ` and has no pages.

    With `all=true`, a page of the tenant's, for `MESSAGE_SUPERVISE` or `PLATFORM_ADMIN`.
    """
    if of_tenant:
        authorise_any(request.caller, *_SEE_ALL)
        accounts, meta = await request.query(bindings.all_accounts, Paging(page, limit))
        return Data(data=AccountList(results=[_record(request, it) for it in accounts], meta=meta))
    authorise(request.caller, "MESSAGE_READ")
    if paged := next((it for it in ("page", "limit") if it in request.query_params), None):
        raise wrong_field(paged, "only all=true has pages.", "needsField", needs="all")
    accounts = await request.read(bindings.accounts_of, request.user)
    return Data(data=AccountList(results=[_record(request, it) for it in accounts]))


@router.put("/{id}", dependencies=[PLATFORM_ADMIN])
async def put_account(request: ApiRequest, id: Id, body: AccountInput) -> Data[AccountRecord]:
    wiring = request.wiring
    async with asyncio.timeout(_GATEWAY_SECONDS + ANSWER_SECONDS):
        found = await bindings.prepare(wiring.core, wiring.gateways, request.tenant, id, body)

    def bind(tx: Tx) -> tuple[Account | None, Account]:
        return tx.get(ACCOUNTS, id), bindings.put_account(tx, id, body, found)

    old, account = await request.run_bulk(bind)
    with suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(WEBHOOK_SECONDS):
            account = await wiring.webhooks.keep(request.tenant, account, by_hand=True)
            if old is not None and not old.removed and old.place != account.place:
                await _turn_webhook_off(request, old)
    return Data(data=_record(request, account))


@router.post("/{id}/transfer", dependencies=[PLATFORM_ADMIN])
async def transfer_account(request: ApiRequest, id: Id, body: TransferInput) -> Data[AccountRecord]:
    """Gives it another owner, who also gets the earlier one's jobs, campaigns and history."""
    return Data(data=_record(request, await request.run(bindings.transfer, id, body.owner_user_id)))


@router.post("/{id}/pair", dependencies=any_of("MESSAGE_UPDATE", "PLATFORM_ADMIN"))
async def pair_account(request: ApiRequest, id: Id, body: PairInput | None = None) -> Data[Pairing]:
    """The QR that pairs its phone, for its owner or a `PLATFORM_ADMIN`."""
    wiring, number = request.wiring, body.number if body else None
    actor = Actor(request.user, "PLATFORM_ADMIN" in request.caller.permissions)
    async with asyncio.timeout(_GATEWAY_SECONDS + ANSWER_SECONDS):
        codes = await pairing.pair(wiring.core, wiring.gateways, request.tenant, actor, id, number)
    return Data(data=codes)


@router.delete("/{id}", dependencies=[PLATFORM_ADMIN])
async def delete_account(request: ApiRequest, id: Id) -> Data[AccountRecord]:
    account = await request.run_bulk(bindings.delete_account, id)
    with suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(WEBHOOK_SECONDS):
            await _turn_webhook_off(request, account)
    return Data(data=_record(request, account))


@router.get("/{id}/webhook", dependencies=[PLATFORM_ADMIN])
async def get_account_webhook(request: ApiRequest, id: Id) -> Data[AccountWebhook]:
    """For a system that has the instance's webhook and forwards its events to recado."""
    account = await request.read(Tx.bound_account, id)
    webhooks = request.wiring.webhooks
    if webhooks.secrets is None:
        detail = "recado takes no webhooks until the operator sets RECADO_SECRETS_KEY."
        raise Refusal("notFound", detail, "webhookOff")
    if not account.abilities.history:
        detail = "The account's gateway has one webhook for all its numbers; ask the operator."
        raise Refusal("notFound", detail, "webhookOff")
    secret = webhooks.secrets.of(request.tenant, account)
    return Data(data=AccountWebhook(url=await webhooks.url_for(account.gateway), secret=secret))
