"""A receipt that names its claim says exactly how a call ended, whatever became of its answer."""

from recado.domain.accounts.account import Account
from recado.domain.gateway import Accepted, Receipt
from recado.domain.messages.message import Message
from recado.store.lookups import UNCONFIRMED_UNDER_CLAIM
from recado.usecases.messages import outcomes, receipts, unconfirmed
from recado.usecases.plumbing.tx import Tx


def take(tx: Tx, account: Account, receipt: Receipt) -> Message | None:
    """For an id that no message has yet. Returns the message that it is about, if that is known.

    Even a failure shows that the gateway took the call. That is recorded first, so that the
    receipts of one call have the same effect in any order.
    """
    taken = Accepted(receipt.gateway_id)
    if (claim := account.claim_of(receipt.claim_id)) is not None:
        message_id = claim.message_id
        if receipt.status != "error":
            unconfirmed.note_reported(tx, account, claim, receipt.gateway_id)
            receipts.keep_early_receipt(tx, account.id, receipt.gateway_id, receipt.status)
            return tx.message(message_id)
        outcomes.record(tx, outcomes.attempt_of(account, claim), taken)
    else:
        found = tx.select(UNCONFIRMED_UNDER_CLAIM, (receipt.claim_id,), 1)
        if not found or found[0].account_id != account.id:
            return None
        message_id = found[0].id
        unconfirmed.settle(tx, found[0], taken, gap=None)
    receipts.apply_receipt(tx, tx.message(message_id), receipt.status, receipt.failure)
    return tx.message(message_id)
