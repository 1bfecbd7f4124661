"""Keeps accounts off the kinds of instance that take a message and do not send it."""

import asyncio
from datetime import timedelta

from msgspec import Struct

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.gateway import GatewayFailed, Instance
from recado.domain.refusal import wrong_field
from recado.domain.stored import replace
from recado.gateways.interface import Gateway
from recado.store.tables import ACCOUNTS
from recado.usecases.accounts import holds
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx

# A binding waits this long for the gateway. After that, the first send or check asks again.
AT_BINDING_SECONDS = 2
# The gateway counts an instance's messages to answer this, so a good answer is trusted for long.
_TRUSTED_FOR = timedelta(hours=6)
_ASK_AGAIN_AFTER = timedelta(seconds=30)


class Inspection(Struct, frozen=True):
    place: Instance
    answered: bool
    unsupported_kind: str | None = None


async def inspect(gateway: Gateway, place: Instance, seconds: float | None = None) -> Inspection:
    try:
        async with asyncio.timeout(seconds):
            return Inspection(place, True, await gateway.unsupported_kind(place.name))
    except (GatewayFailed, TimeoutError):
        return Inspection(place, False)


async def inspect_account(core: Core, gateway: Gateway, tenant: str, account: Account) -> None:
    inspection = await inspect(gateway, account.place)
    await core.run(tenant, lambda tx: record(tx, account.id, inspection))


def refuse_if_unsupported(inspection: Inspection) -> None:
    if (kind := inspection.unsupported_kind) is not None:
        raise wrong_field(
            "instance",
            f"it is of the kind {kind}, which reports messages as sent that were not. "
            "Bind a WHATSAPP-BAILEYS instance.",
            "unsupportedInstance",
            kind=kind,
        )


def record(tx: Tx, account_id: str, inspection: Inspection) -> None:
    """Without an answer the account may send, since a proxy may well block just this question."""
    account = tx.account_on(account_id, inspection.place)
    if account is None:
        return
    supported = inspection.answered and inspection.unsupported_kind is None
    again_at = tx.now + (_TRUSTED_FOR if supported else _ASK_AGAIN_AFTER)
    tx.put(ACCOUNTS, account_id, replace(account, inspect_at=again_at))
    was_supported = not account.unsupported
    if inspection.answered and supported != was_supported:
        tx.emit(ev.InstanceInspected(**account.ref(), supported=supported))
        holds.reconcile(tx, account_id)
