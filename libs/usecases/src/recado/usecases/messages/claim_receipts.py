"""A receipt that names its claim says exactly how a call ended, whatever became of its answer."""

from recado.domain.accounts.account import Account
from recado.domain.gateway import Accepted, Receipt
from recado.domain.messages.message import Message
from recado.domain.messages.outcomes import REFUSED_BY_WHATSAPP
from recado.store.lookups import UNCONFIRMED_UNDER_CLAIM
from recado.usecases.messages import outcomes, receipts, unconfirmed
from recado.usecases.plumbing.tx import Tx


def take(tx: Tx, account: Account, receipt: Receipt) -> Message | None:
    """For an id that no message has yet. Returns the message that it is about, if that is known."""
    failure = (receipt.failure or REFUSED_BY_WHATSAPP) if receipt.status == "error" else None
    if (claim := account.claim_of(receipt.claim_id)) is not None:
        if failure is not None:
            outcomes.record(tx, outcomes.attempt_of(account, claim), failure)
        else:
            unconfirmed.note_reported(tx, account, claim, receipt.gateway_id)
            receipts.keep_early_receipt(tx, account.id, receipt.gateway_id, receipt.status)
        return tx.message(claim.message_id)
    for message in tx.select(UNCONFIRMED_UNDER_CLAIM, (receipt.claim_id,), 1):
        if message.account_id == account.id:
            unconfirmed.settle(tx, message, failure or Accepted(receipt.gateway_id), gap=None)
            if failure is None:
                receipts.apply_receipt(tx, tx.message(message.id), receipt.status)
            return tx.message(message.id)
    return None
