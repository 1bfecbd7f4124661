"""Makes an instance at its gateway, and gives the codes that pair a phone with it."""

import time
from functools import partial

from recado.contracts.gateways import Pairing
from recado.contracts.words import ConnectionCause
from recado.domain.accounts.account import Account
from recado.domain.contacts.numbers import PHONE_SUFFIX, to_address
from recado.domain.gateway import WHY_NOT_CONNECTED, GatewayFailed, Instance
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.tenants.actor import Actor
from recado.gateways.interface import Gateway
from recado.usecases.accounts import holds
from recado.usecases.accounts.access import account_to_control
from recado.usecases.accounts.connection import ConnectionCheck
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx

_NO_PAIRING = "the gateway pairs no phones; its numbers are set up with its provider."


async def create_instance(gateway: Gateway, place: Instance) -> None:
    if not gateway.abilities.pairing:
        raise wrong_field("create", _NO_PAIRING, "noPairing")
    try:
        await gateway.pairing.create(place.name)
    except GatewayFailed as error:
        raise await _refusal(gateway, place, error) from None


async def pair(
    core: Core, gateways: Gateways, tenant: str, actor: Actor, account_id: str, number: str | None
) -> Pairing:
    """Its answer is also a check of the connection, so the queue resumes once the phone is back."""
    account, digits = await core.read(tenant, partial(_asked, actor, account_id, number))
    gateway, began = await gateways.get(account.gateway), time.monotonic()
    try:
        codes = await gateway.pairing.codes(account.instance, digits)
    except GatewayFailed as error:
        raise await _refusal(gateway, account.place, error) from None
    check = ConnectionCheck(account.place, codes.connection, began)
    await core.run(tenant, lambda tx: holds.record_check(tx, account.id, check, by_hand=True))
    if codes.connection != "open" and codes.connection != "disconnected":
        raise _not_connected(codes.connection)
    return Pairing(
        connection="open" if codes.connection == "open" else "closed",
        qr=codes.qr,
        pairing_code=codes.pairing_code,
    )


def _asked(actor: Actor, account_id: str, number: str | None, tx: Tx) -> tuple[Account, str | None]:
    account = account_to_control(tx, actor, account_id)
    if not account.abilities.pairing:
        raise wrong_field("id", _NO_PAIRING, "noPairing")
    address = number and to_address(number, tx.settings.default_country)
    if address and not address.endswith(PHONE_SUFFIX):
        raise wrong_field("number", "give the phone's own number.", "wrongFormat")
    return account, address and address.removesuffix(PHONE_SUFFIX)


async def _refusal(gateway: Gateway, place: Instance, error: GatewayFailed) -> Refusal:
    """A check names the cause in words that callers know."""
    seen = await gateway.connection(place.name)
    if seen == "open" or seen == "disconnected" or seen == "instance_not_found":
        detail = f"The gateway did not do it ({error}); try again."
        return Refusal("notConnected", detail, "gateway_unreachable")
    return _not_connected(seen)


def _not_connected(cause: ConnectionCause) -> Refusal:
    return Refusal(
        "notConnected", f"{WHY_NOT_CONNECTED[cause]} Try again once that is mended.", cause
    )
