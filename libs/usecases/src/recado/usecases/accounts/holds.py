"""Connection checks, holds, and the notifications that go with them."""

from collections.abc import Collection

from recado.contracts.words import Hold
from recado.domain import events as ev
from recado.domain.accounts import hearing, holds, notifications
from recado.domain.accounts.account import Account
from recado.domain.gateway import WHY_NOT_CONNECTED
from recado.domain.messages.timing import read_pause_end
from recado.domain.refusal import Refusal
from recado.domain.stored import replace
from recado.domain.tenants.actor import Actor
from recado.store.tables import ACCOUNTS
from recado.usecases.accounts.access import account_to_control
from recado.usecases.accounts.connection import ConnectionCheck
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries


def reconcile(
    tx: Tx, account_id: str, *, add: Collection[Hold] = (), lift: Collection[Hold] = ()
) -> Account:
    """Brings the holds and the notifications in line with the account's state."""
    account = tx.account(account_id)
    if account.heard_by is None:
        # The owner is told that replies go unheard only once a message that needs them is due.
        summaries.tighten(tx, account_id)
    if not account.removed:
        by_operator = tx.held_by_operator(account_id)
        if tx.awaits_operator:
            add = (*add, "recovering")  # An account that is bound meanwhile must wait too.
        for event in holds.decide_holds(
            account, tx.now, by_operator=by_operator, add=add, lift=lift
        ):
            tx.emit(event)
    for owed in notifications.owed(tx.account(account_id), tx.policy, tx.now):
        if owed.at <= tx.now:
            event_type = ev.NotificationRenewed if owed.renews else ev.NotificationIssued
            notification_id = owed.renews or tx.new_id()
            tx.emit(
                event_type(**account.ref(), id=notification_id, type=owed.type, cause=owed.cause)
            )
    account = tx.account(account_id)
    tx.put(ACCOUNTS, account_id, account)  # Renews its wake-up and its timer.
    return account


def record_check(tx: Tx, account_id: str, check: ConnectionCheck, *, by_hand: bool = False) -> bool:
    """Records a check with its consequences. Returns false for one that is out of date."""
    account = tx.account(account_id)
    began_at = tx.time_of(check.began)
    if account.place != check.place or holds.is_outdated(account, check.connection, began_at):
        return False
    event = holds.decide_check(account, check.connection, tx.now, by_hand=by_hand)
    tx.put(ACCOUNTS, account_id, replace(account, checked_at=began_at))
    if event is not None:
        tx.emit(event)
    if isinstance(event, ev.ConnectionRestored):
        grace = tx.policy.reply_grace
        tx.put_hearing(account_id, hearing.after_reconnection(account.hearing, tx.now, grace))
    elif event is not None and check.connection == "instance_not_found":
        # Whatever is made under this name next may be another kind of instance.
        tx.put(ACCOUNTS, account_id, replace(tx.account(account_id), inspect_at=None))
    if event is not None:
        reconcile(tx, account_id)
    follow_operator(tx, account_id)
    return True


def follow_operator(tx: Tx, account_id: str) -> None:
    """The operator's hold binds at once, before it has been recorded on each account."""
    if tx.held_by_operator(account_id) != ("operator" in tx.account(account_id).holds):
        reconcile(tx, account_id)


def pause(tx: Tx, actor: Actor, account_id: str | None, until: str | None = None) -> Account:
    account = account_to_control(tx, actor, account_id)
    tx.append(holds.decide_pause(account, read_pause_end(until, tx.context)))
    return reconcile(tx, account.id)


def resume(tx: Tx, actor: Actor, account_id: str | None, check: ConnectionCheck) -> Account:
    account = account_to_control(tx, actor, account_id)
    record_check(tx, account.id, check, by_hand=True)
    account = tx.account(account.id)
    if account.connection != "open":
        cause = account.connection_cause or "disconnected"
        detail = f"{WHY_NOT_CONNECTED[cause]} Resume again once that is mended."
        raise Refusal("notConnected", detail, cause)
    return reconcile(tx, account.id, lift=holds.LIFTED_BY_HAND)
