"""Ends a claim whose sender has reported nothing. `domain/queues/unanswered.py` says when."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from recado.domain.accounts.account import Account
from recado.domain.gateway import Accepted, GatewayRecord, Unknown
from recado.domain.queues.unanswered import look_up_at
from recado.domain.stored import replace
from recado.store.tables import ACCOUNTS, MESSAGES
from recado.usecases.messages.outcomes import Attempt, attempt_of, end_claim, rows_of
from recado.usecases.messages.receipts import apply_receipt
from recado.usecases.messages.unconfirmed import proof_among
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues.offers import Wait, wait

_ENDED_AT_ONCE = 64
_SENDER_LOST = Unknown("Its sender stopped before the gateway's answer was recorded.")


class LookUp(Struct, frozen=True):
    """The sender is to read what the instance has sent since then, and give it to `conclude`."""

    attempt: Attempt
    since: datetime


def attend_to(tx: Tx, account: Account) -> LookUp | None:
    """A sender has come to an account that is under others' claims. No hold keeps it from this."""
    due = [it for it in account.claims if look_up_at(account, it) <= tx.now][:_ENDED_AT_ONCE]
    tx.get_all(MESSAGES, [it.message_id for it in due])
    for claim in due:
        is_in_history = account.abilities.history and account.had_its_instance_at(claim.at)
        if claim.reported_gateway_id is None and is_in_history:
            return LookUp(attempt_of(account, claim), claim.at)
        conclude(tx, attempt_of(account, claim), ())
    return None


def conclude(tx: Tx, attempt: Attempt, records: Sequence[GatewayRecord]) -> Wait:
    """Proof ends the claim at once. Without it, the claim stands while its call may still go on."""
    if (found := rows_of(tx, attempt)) is None:
        return Wait(attempt.place, None)
    message, account = found
    if (claim := account.claim_of(attempt.claim_id)) is None:
        return wait(tx, account.id)
    proof = proof_among(tx, message, claim.at, records)
    # A claim that was rebuilt from its event has lost the time that its sender set.
    stale_at = claim.stale_at or claim.at + tx.policy.claim_lasts(has_file=message.has_file)
    if gateway_id := (proof.gateway_id if proof else claim.reported_gateway_id):
        end_claim(tx, message, Accepted(gateway_id), gap_from=claim.at)
        if proof is not None and proof.receipt is not None:
            apply_receipt(tx, tx.message(message.id), proof.receipt)
    elif stale_at <= tx.now:
        end_claim(tx, message, _SENDER_LOST)
    else:
        looked_up = replace(claim, looked_up_at=tx.now, stale_at=stale_at)
        tx.put(ACCOUNTS, account.id, account.with_claim(looked_up))
    return wait(tx, account.id)
