"""Records how a call to the gateway ended."""

from collections.abc import Sequence
from datetime import datetime
from random import random

from msgspec import Struct

from recado.domain.accounts import hearing
from recado.domain.accounts.account import Account, Claim
from recado.domain.gateway import Accepted, GatewayRecord, Instance, Outcome, Unknown
from recado.domain.messages import outcomes
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.recovery.last_moments import lost_claim
from recado.store.tables import ACCOUNTS, MESSAGES
from recado.usecases.messages import loading, refusals
from recado.usecases.messages.receipts import apply_early_receipts, apply_receipt
from recado.usecases.messages.unconfirmed import proof_among, settle
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues.offers import Wait, wait


class Attempt(Struct, frozen=True, gc=False):
    account_id: str
    place: Instance
    message_id: str
    claim_id: str
    # Where its sender saw the claim in the log, and when. A database that goes back may lose it.
    seen_at: tuple[int, datetime] | None = None


def attempt_of(account: Account, claim: Claim) -> Attempt:
    return Attempt(account.id, account.place, claim.message_id, claim.id)


def rows_of(tx: Tx, attempt: Attempt) -> tuple[Message, Account] | None:
    """None if they were erased with their tenant, or lost in a failover."""
    with tx.together():
        message = tx.get(MESSAGES, attempt.message_id)
        account = tx.get(ACCOUNTS, attempt.account_id)
    return (message, account) if message and account else None


def record(
    tx: Tx, attempt: Attempt, outcome: Outcome, records: Sequence[GatewayRecord] = ()
) -> Wait:
    """An outcome releases only its own claim, and recording it twice changes nothing."""
    if (found := rows_of(tx, attempt)) is None:
        return Wait(attempt.place, None)
    message, account = found
    proof = None
    if message.claim_id == attempt.claim_id:
        if isinstance(outcome, Unknown):
            # The gateway's history or its webhook may show that the call went through.
            proof = proof_among(tx, message, message.claimed_at, records)
            claim = account.claim_of(attempt.claim_id)
            if gateway_id := (proof.gateway_id if proof else claim and claim.reported_gateway_id):
                outcome = Accepted(gateway_id)
        if account.place == attempt.place:
            refusals.hold_back(tx, message, outcome)
        end_claim(tx, message, outcome)
    elif message.unconfirmed_claim_id == attempt.claim_id:
        settle(tx, message, outcome, gap=pacing.draw_gap(account, random()))
    elif attempt.seen_at and attempt.seen_at[0] not in message.positions:
        record_lost(tx, message, attempt.claim_id, attempt.seen_at[1], outcome)
    if proof is not None and proof.receipt is not None:
        apply_receipt(tx, tx.message(message.id), proof.receipt)
    return wait(tx, attempt.account_id)


def record_lost(
    tx: Tx, message: Message, claim_id: str, claimed_at: datetime, outcome: Outcome
) -> None:
    """A call whose claim the database has lost. One that sent nothing need not be recorded."""
    if message.status == "pending" and isinstance(outcome, Accepted | Unknown):
        tx.emit(lost_claim(message, claim_id, claimed_at))
        end_claim(tx, tx.message(message.id), outcome)
    elif message.unconfirmed and isinstance(outcome, Accepted):
        settle(tx, message, outcome, gap=None)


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
        refusals.follow_up(tx, message, outcome)
        return
    if account.abilities.history:
        heard = hearing.after_send(account.hearing, outcome.gateway_id, tx.now)
    else:
        heard = hearing.after_send_without_history(account.hearing, tx.now)
    # A send that was claimed before the binding is in another instance's history.
    if heard is not account.hearing and account.had_its_instance_at(message.claimed_at or tx.now):
        tx.put_hearing(account.id, heard)
    if account.early_receipts:
        apply_early_receipts(tx, account.id, message.id)
