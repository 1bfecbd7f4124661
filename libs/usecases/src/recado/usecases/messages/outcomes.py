"""Records how a call to the gateway ended."""

from collections.abc import Sequence
from datetime import datetime
from random import random

from msgspec import Struct

from recado.domain.accounts import hearing
from recado.domain.accounts import holds as hold_rules
from recado.domain.gateway import Accepted, GatewayRecord, Offline, Outcome, Unknown
from recado.domain.messages import outcomes
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.usecases.accounts import holds
from recado.usecases.messages import loading
from recado.usecases.messages.receipts import apply_early_receipts, apply_receipt
from recado.usecases.messages.unconfirmed import proof_among, settle
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues.offers import Wait, wait


class Attempt(Struct, frozen=True, gc=False):
    account_id: str
    instance: str
    message_id: str
    claim_id: str


def record(
    tx: Tx, attempt: Attempt, outcome: Outcome, records: Sequence[GatewayRecord] = ()
) -> Wait:
    """An outcome releases only its own claim, and recording it twice changes nothing."""
    with tx.together():
        message, account = tx.message(attempt.message_id), tx.account(attempt.account_id)
    proof = None
    if message.claim_id == attempt.claim_id:
        if isinstance(outcome, Unknown):
            # The gateway's history or its webhook may show that the call went through.
            proof = proof_among(tx, message, message.claimed_at, records)
            if gateway_id := (proof.gateway_id if proof else account.reported_gateway_id):
                outcome = Accepted(gateway_id)
        if isinstance(outcome, Offline) and account.instance == attempt.instance:
            tx.emit(hold_rules.decide_offline(account, outcome, tx.now, tx.policy))
        end_claim(tx, message, outcome)
    elif message.unconfirmed_claim_id == attempt.claim_id:
        settle(tx, message, outcome, gap=pacing.draw_gap(account, random()))
    if proof is not None and proof.receipt is not None:
        apply_receipt(tx, tx.message(message.id), proof.receipt)
    return wait(tx, attempt.account_id)


def end_claim(tx: Tx, message: Message, outcome: Outcome, gap_from: datetime | None = None) -> None:
    account, posted = tx.account_of(message), loading.posted_by(tx, message)
    tx.append(
        outcomes.decide_outcome(
            message,
            account,
            outcome,
            tx.context,
            chance=random(),
            time_of=tx.time_of,
            posted=posted,
            gap_from=gap_from,
        )
    )
    if not isinstance(outcome, Accepted):
        holds.reconcile(tx, account.id)
        return
    heard = hearing.after_send(account.hearing, outcome.gateway_id, tx.now)
    # A send that was claimed before the binding is in another instance's history.
    if heard is not account.hearing and account.had_its_instance_at(message.claimed_at or tx.now):
        tx.put_hearing(account.id, heard)
    if account.early_receipts:
        apply_early_receipts(tx, account.id, message.id)
