"""Applies the gateway's word that a message was delivered, read or refused."""

from recado.domain.gateway import NotSent, ReceiptStatus
from recado.domain.messages import outcomes
from recado.domain.messages.gateway_ids import kept_as
from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.store.lookups import SENT_AS
from recado.store.tables import ACCOUNTS
from recado.usecases.messages import loading, refusals
from recado.usecases.plumbing.tx import Tx

EARLY_RECEIPTS_KEPT = 16
_RECEIPTS_PER_CALL = 2


def keep_early_receipt(tx: Tx, account_id: str, gateway_id: str, status: ReceiptStatus) -> None:
    """A receipt for an id that no message has yet may have overtaken the answer to a send."""
    account = tx.account(account_id)
    if status != "sent" and (account.claims or account.sends in account.bad_sends):
        most = EARLY_RECEIPTS_KEPT + _RECEIPTS_PER_CALL * max(len(account.claims) - 1, 0)
        kept = (*account.early_receipts, (kept_as(gateway_id), status))[-most:]
        tx.put(ACCOUNTS, account_id, replace(account, early_receipts=kept))


def apply_receipt(
    tx: Tx, message: Message, status: ReceiptStatus, failure: NotSent | None = None
) -> None:
    if status == "error":
        _apply_refusal(tx, message, failure or outcomes.REFUSED_BY_WHATSAPP)
    elif status != "sent":
        posted = loading.posted_by(tx, message)
        tx.append(outcomes.decide_delivery(message, tx.context, posted, is_read=status == "read"))


def _apply_refusal(tx: Tx, message: Message, failure: NotSent) -> None:
    account, by_hand = tx.account_of(message), tx.tenant.cancels_by_hand
    if events := outcomes.decide_refusal(message, account, failure, tx.context, by_hand):
        if account.had_its_instance_at(message.claimed_at or tx.now):
            refusals.hold_back(tx, message, failure)
        tx.append(events)
        refusals.follow_up(tx, message, failure)


def sent_as(tx: Tx, account_id: str, gateway_id: str) -> Message | None:
    return next(iter(tx.select(SENT_AS, (account_id, kept_as(gateway_id)), 1)), None)


def apply_early_receipts(tx: Tx, account_id: str, message_id: str) -> None:
    account, gateway_id = tx.account(account_id), tx.message(message_id).gateway_id
    others = tuple(early for early in account.early_receipts if early[0] != gateway_id)
    tx.put(ACCOUNTS, account_id, replace(account, early_receipts=others))
    for early_id, status in account.early_receipts:
        if early_id == gateway_id:
            apply_receipt(tx, tx.message(message_id), status)
