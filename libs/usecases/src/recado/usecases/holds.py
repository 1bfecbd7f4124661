"""Connection checks, holds, and the notifications that go with them."""

import time
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from recado.contracts import events as ev
from recado.contracts.words import Hold
from recado.domain import holds, notifications
from recado.domain.accounts import Account
from recado.domain.gateway import Connection
from recado.domain.refusal import Refusal
from recado.evolution.client import Gateway
from recado.store.tables import ACCOUNTS, TENANTS
from recado.usecases.ids import new_id
from recado.usecases.tx import Tx


class Check(Struct, frozen=True, gc=False):
    """What the gateway said of an instance, and when this process began to ask."""

    instance: str
    connection: Connection
    began: float


async def check_connection(gateway: Gateway, instance: str) -> Check:
    began = time.monotonic()
    return Check(instance, await gateway.connection(instance), began)


def reconcile(
    tx: Tx, account_id: str, *, add: Collection[Hold] = (), lift: Collection[Hold] = ()
) -> Account:
    """Brings the holds and the bell in line with the account's state."""
    account = tx.account(account_id)
    if not account.removed:
        by_operator = tx.held_by_operator(account_id)
        for event in holds.decide_holds(account, by_operator=by_operator, add=add, lift=lift):
            tx.emit(event)
    for at, kind in notifications.owed(
        tx.account(account_id), tx.policy.notification_quiet, tx.now
    ):
        if at <= tx.now:
            tx.emit(ev.NotificationIssued(**account.ref(), id=new_id(), type=kind))
    account = tx.account(account_id)
    tx.put(ACCOUNTS, account_id, account)  # Renews its wake-up and its timer.
    return account


def observe(tx: Tx, account_id: str, check: Check, *, by_hand: bool = False) -> bool:
    """Records a check with its consequences. Returns false for one that is out of date."""
    account = tx.account(account_id)
    began_at = tx.time_of(check.began)
    if account.instance != check.instance or holds.is_outdated(account, check.connection, began_at):
        return False
    event = (
        None
        if account.removed
        else holds.decide_check(account, check.connection, tx.now, by_hand=by_hand)
    )
    tx.put(ACCOUNTS, account_id, replace(account, checked_at=began_at))
    if event is not None:
        tx.emit(event)
    if event is not None or tx.held_by_operator(account_id) != ("operator" in account.holds):
        reconcile(tx, account_id)
    return True


def pause(tx: Tx, user: str, account_id: str | None) -> Account:
    return reconcile(tx, tx.own_account(user, account_id).id, add=["manual"])


def resume(tx: Tx, user: str, account_id: str | None, check: Check) -> Account:
    account = tx.own_account(user, account_id)
    observe(tx, account.id, check, by_hand=True)
    if tx.account(account.id).connection != "open":
        cause = "WhatsApp is disconnected; reconnect the phone"
        if check.connection == "unreachable":
            cause = "The gateway cannot be reached; wait for it"
        raise Refusal("notConnected", f"{cause}, then resume again.")
    return reconcile(tx, account.id, lift=holds.LIFTED_BY_HAND)


def set_operator_hold(tx: Tx, account_id: str | None, held: bool) -> None:
    tenant = tx.tenant
    if account_id is None:
        tx.put(TENANTS, "", replace(tenant, held_by_operator=held))
        return
    if held:
        tx.bound_account(account_id)
    others = tuple(other for other in tenant.accounts_held_by_operator if other != account_id)
    tx.put(TENANTS, "", replace(tenant, accounts_held_by_operator=others + (account_id,) * held))
