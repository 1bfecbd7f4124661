"""Applies the gateway's word that a message was delivered, read or refused."""

from recado.domain.gateway import ReceiptStatus
from recado.domain.messages import outcomes
from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.store.lookups import SENT_AS
from recado.store.tables import ACCOUNTS
from recado.usecases.accounts import holds
from recado.usecases.messages import loading
from recado.usecases.plumbing.tx import Tx

EARLY_RECEIPTS_KEPT = 16


def keep_early_receipt(tx: Tx, account_id: str, gateway_id: str, status: ReceiptStatus) -> None:
    """A receipt for an id that no message has yet may have overtaken the answer to a send."""
    account = tx.account(account_id)
    if account.claim is not None or account.sends in account.bad_sends:
        kept = (*account.early_receipts, (gateway_id, status))[-EARLY_RECEIPTS_KEPT:]
        tx.put(ACCOUNTS, account_id, replace(account, early_receipts=kept))


def apply_receipt(tx: Tx, message: Message, status: ReceiptStatus) -> None:
    events = outcomes.decide_receipt(message, status, tx.context, loading.posted_by(tx, message))
    tx.append(events)
    if events and status == "error":  # A run of refusals holds the queue.
        holds.reconcile(tx, tx.account_of(message).id)


def sent_as(tx: Tx, account_id: str, gateway_id: str) -> Message | None:
    return next(iter(tx.select(SENT_AS, (account_id, gateway_id), 1)), None)


def apply_early_receipts(tx: Tx, account_id: str, message_id: str) -> None:
    account, gateway_id = tx.account(account_id), tx.message(message_id).gateway_id
    others = tuple(early for early in account.early_receipts if early[0] != gateway_id)
    tx.put(ACCOUNTS, account_id, replace(account, early_receipts=others))
    for early_id, status in account.early_receipts:
        if early_id == gateway_id:
            apply_receipt(tx, tx.message(message_id), status)
