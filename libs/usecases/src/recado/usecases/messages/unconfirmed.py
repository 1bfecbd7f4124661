"""Settles a send whose outcome was unknown, once proof or its sender's word comes."""

from collections.abc import Sequence
from datetime import datetime

from recado.domain.accounts.account import Account, Claim
from recado.domain.gateway import Accepted, GatewayRecord, Outcome, Refused
from recado.domain.messages import outcomes
from recado.domain.messages.message import Message
from recado.domain.messages.proof import look_alikes
from recado.domain.stored import replace
from recado.store.lookups import UNCONFIRMED
from recado.store.tables import ACCOUNTS
from recado.usecases.messages import loading, refusals
from recado.usecases.messages.receipts import apply_early_receipts, apply_receipt, sent_as
from recado.usecases.plumbing.tx import Tx

UNCONFIRMED_COMPARED = 50


def consider_records(tx: Tx, message_id: str, records: Sequence[GatewayRecord]) -> bool:
    """Later proof turns an unconfirmed message, or its pending retry, into a sent one."""
    message = tx.message(message_id)
    if message.unconfirmed_claim_id is None:
        return False
    for claim in tx.account_of(message).claims:
        # What a twin of it that is under way has just sent is no proof of this one.
        twin = tx.message(claim.message_id)
        theirs = look_alikes(twin, claim.at, records, tx.policy)
        records = [record for record in records if record not in theirs]
    proof = proof_among(tx, message, message.unconfirmed_since, records)
    if proof is None:
        return False
    settle(tx, message, Accepted(proof.gateway_id), gap=None)
    if proof.receipt is not None:
        apply_receipt(tx, tx.message(message_id), proof.receipt)
    return True


def take_record(tx: Tx, account_id: str, record: GatewayRecord) -> None:
    """The gateway's own word that it sent something, which may beat or replace its answer."""
    account = tx.account(account_id)
    if sent_as(tx, account_id, record.gateway_id) is not None:
        return
    for contact in set(map(tx.contact, record.addresses)):
        for unconfirmed in tx.select(UNCONFIRMED, (account_id, contact), UNCONFIRMED_COMPARED):
            if consider_records(tx, unconfirmed.id, [record]):
                return
    for claim in account.claims:
        is_open = claim.reported_gateway_id is None and account.had_its_instance_at(claim.at)
        if is_open and look_alikes(tx.message(claim.message_id), claim.at, [record], tx.policy):
            note_reported(tx, account, claim, record.gateway_id)


def note_reported(tx: Tx, account: Account, claim: Claim, gateway_id: str) -> None:
    """The claim stands until its sender has the answer, or is taken for dead."""
    tx.put(ACCOUNTS, account.id, account.with_claim(replace(claim, reported_gateway_id=gateway_id)))


def proof_among(
    tx: Tx, message: Message, since: datetime | None, records: Sequence[GatewayRecord]
) -> GatewayRecord | None:
    for record in look_alikes(message, since or tx.now, records, tx.policy):
        if sent_as(tx, tx.account_of(message).id, record.gateway_id) is None:
            return record
    return None


def settle(tx: Tx, message: Message, outcome: Outcome, *, gap: float | None) -> None:
    events = outcomes.decide_late_outcome(
        message,
        tx.account_of(message),
        outcome,
        tx.context,
        gap=gap,
        last_bulk_cancel_at=tx.tenant.last_bulk_cancel_at,
        posted=loading.posted_by(tx, message),
    )
    tx.append(events)
    if events and isinstance(outcome, Accepted):
        apply_early_receipts(tx, tx.account_of(message).id, message.id)
    elif events and isinstance(outcome, Refused):
        refusals.follow_up(tx, message, outcome)
