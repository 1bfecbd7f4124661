"""Connection checks, holds, and the notifications that go with them."""

import time
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from recado.contracts.words import Hold
from recado.domain import events as ev
from recado.domain import hearing, holds, notifications
from recado.domain.accounts import Account
from recado.domain.gateway import WHY_NOT_CONNECTED, Connection
from recado.domain.refusal import Refusal
from recado.evolution.client import Gateway
from recado.store.tables import ACCOUNTS, TENANTS
from recado.usecases import campaign_lines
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
    if account.heard_by is None:
        # The owner is told that replies go unheard only once a message that needs them is due.
        campaign_lines.tighten(tx, account_id, account.lines)
    if not account.removed:
        by_operator = tx.held_by_operator(account_id)
        for event in holds.decide_holds(account, by_operator=by_operator, add=add, lift=lift):
            tx.emit(event)
    for owed in notifications.owed(tx.account(account_id), tx.policy, tx.now):
        if owed.at <= tx.now:
            event_type = ev.NotificationRenewed if owed.renews else ev.NotificationIssued
            notice_id = owed.renews or new_id()
            tx.emit(event_type(**account.ref(), id=notice_id, type=owed.type, cause=owed.cause))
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
    if isinstance(event, ev.ConnectionRestored):
        grace = tx.policy.reply_grace
        tx.put_hearing(account_id, hearing.after_reconnection(account.hearing, tx.now, grace))
    elif event is not None and check.connection == "instance_not_found":
        # Whatever is made under this name next may be another kind of instance.
        tx.put(ACCOUNTS, account_id, replace(tx.account(account_id), inspect_at=None))
    if event is not None or tx.held_by_operator(account_id) != ("operator" in account.holds):
        reconcile(tx, account_id)
    return True


def pause(tx: Tx, user: str, account_id: str | None) -> Account:
    return reconcile(tx, tx.own_account(user, account_id).id, add=["manual"])


def resume(tx: Tx, user: str, account_id: str | None, check: Check) -> Account:
    account = tx.own_account(user, account_id)
    observe(tx, account.id, check, by_hand=True)
    account = tx.account(account.id)
    if account.connection != "open":
        cause = account.connection_cause or "disconnected"
        detail = f"{WHY_NOT_CONNECTED[cause]} Resume again once that is mended."
        raise Refusal("notConnected", detail, cause)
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
