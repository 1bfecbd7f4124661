"""Records how a call ended, and any proof or receipt that comes later."""

from collections.abc import Sequence
from datetime import datetime
from random import random

from msgspec import Struct
from msgspec.structs import replace

from recado.domain import events as ev
from recado.domain import hearing, outcomes, pacing
from recado.domain import holds as hold_rules
from recado.domain.gateway import Accepted, Offline, Outcome, ReceiptStatus, Sighting, Unknown
from recado.domain.messages import Message
from recado.domain.proof import look_alikes
from recado.store.questions import BY_GATEWAY_ID, IN_DOUBT
from recado.store.tables import ACCOUNTS
from recado.usecases import endings, holds
from recado.usecases.tx import Tx
from recado.usecases.waiting import Wait, wait

EARLY_RECEIPTS_KEPT = 16
DOUBTS_COMPARED = 50


class Attempt(Struct, frozen=True, gc=False):
    account_id: str
    instance: str
    message_id: str
    claim_id: str


def record(tx: Tx, attempt: Attempt, outcome: Outcome, sightings: Sequence[Sighting] = ()) -> Wait:
    """An outcome releases only its own claim, and recording it twice changes nothing."""
    tx.prefetch(ACCOUNTS, attempt.account_id)
    message, account = tx.message(attempt.message_id), tx.account(attempt.account_id)
    proof = None
    if message.claim_id == attempt.claim_id:
        if isinstance(outcome, Unknown):
            proof = _proof(tx, message, message.claimed_at, sightings)
            if gateway_id := (proof.gateway_id if proof else account.sighted_id):
                outcome = Accepted(gateway_id)
        if isinstance(outcome, Offline) and account.instance == attempt.instance:
            tx.emit(hold_rules.decide_offline(account, outcome, tx.now, tx.policy))
        end_claim(tx, message, outcome)
    elif message.doubted_claim_id == attempt.claim_id:
        _end_doubt(tx, message, outcome, gap=pacing.draw_gap(account, random()))
    if proof is not None and proof.receipt is not None:
        apply_receipt(tx, tx.message(message.id), proof.receipt)
    return wait(tx, attempt.account_id)


def end_claim(tx: Tx, message: Message, outcome: Outcome) -> None:
    account = tx.account(message.account_id or "")
    event = outcomes.decide_outcome(
        message,
        account,
        outcome,
        now=tx.now,
        zone=tx.zone,
        chance=random(),
        policy=tx.policy,
        time_of=tx.time_of,
    )
    endings.end_send(tx, message, event)
    if not isinstance(outcome, Accepted):
        holds.reconcile(tx, account.id)
        return
    heard = hearing.after_send(account.hearing, outcome.gateway_id, tx.now)
    # A send that was claimed before the binding is in another instance's history.
    if heard is not account.hearing and (message.claimed_at or tx.now) >= account.bound_at:
        tx.put_hearing(account.id, heard)
    if account.early_receipts:
        _apply_early_receipts(tx, account.id, message.id)


def consider_sightings(tx: Tx, message_id: str, sightings: Sequence[Sighting]) -> bool:
    """Later proof turns an unconfirmed message, or its pending retry, into a sent one."""
    message = tx.message(message_id)
    if message.doubted_claim_id is None:
        return False
    claim = tx.account(message.account_id or "").claim
    if claim is not None:
        # What a twin of it that is under way has just sent is no proof of this one.
        twin = tx.message(claim.message_id)
        theirs = look_alikes(twin, claim.at, sightings, tx.policy)
        sightings = [sighting for sighting in sightings if sighting not in theirs]
    proof = _proof(tx, message, message.doubted_since, sightings)
    if proof is None:
        return False
    _end_doubt(tx, message, Accepted(proof.gateway_id), gap=None)
    if proof.receipt is not None:
        apply_receipt(tx, tx.message(message_id), proof.receipt)
    return True


def take_sighting(tx: Tx, account_id: str, sighting: Sighting) -> None:
    """The gateway's own word that it sent something, which may beat or replace its answer."""
    account = tx.account(account_id)
    if sent_as(tx, account_id, sighting.gateway_id) is not None:
        return
    for contact in set(map(tx.contact, sighting.addresses)):
        for doubted in tx.select(IN_DOUBT, (account_id, contact), DOUBTS_COMPARED):
            if consider_sightings(tx, doubted.id, [sighting]):
                return
    if account.claim is not None and account.sighted_id is None:
        under_way = tx.message(account.claim.message_id)
        if look_alikes(under_way, account.claim.at, [sighting], tx.policy):
            tx.put(ACCOUNTS, account_id, replace(account, sighted_id=sighting.gateway_id))


def keep_early_receipt(tx: Tx, account_id: str, gateway_id: str, status: ReceiptStatus) -> None:
    """A receipt for an id that no message has yet may have overtaken the answer to a send."""
    account = tx.account(account_id)
    if account.claim is not None or account.sends in account.bad_sends:
        kept = (*account.early_receipts, (gateway_id, status))[-EARLY_RECEIPTS_KEPT:]
        tx.put(ACCOUNTS, account_id, replace(account, early_receipts=kept))


def apply_receipt(tx: Tx, message: Message, status: ReceiptStatus) -> None:
    for event in outcomes.decide_receipt(message, status):
        if isinstance(event, ev.MessageSent):
            endings.end_send(tx, message, event)
        else:
            tx.emit(event)
        if isinstance(event, ev.SendFailed):
            endings.tell_of_failure(tx, message)
            holds.reconcile(tx, message.account_id or "")


def sent_as(tx: Tx, account_id: str, gateway_id: str) -> Message | None:
    return next(iter(tx.select(BY_GATEWAY_ID, (account_id, gateway_id), 1)), None)


def _proof(
    tx: Tx, message: Message, since: datetime | None, sightings: Sequence[Sighting]
) -> Sighting | None:
    for sighting in look_alikes(message, since or tx.now, sightings, tx.policy):
        if sent_as(tx, message.account_id or "", sighting.gateway_id) is None:
            return sighting
    return None


def _end_doubt(tx: Tx, message: Message, outcome: Outcome, *, gap: float | None) -> None:
    last_fence_at = tx.tenant.last_fence_at
    may_return = last_fence_at is None or last_fence_at < (message.doubted_since or tx.now)
    may_return = may_return and message.series is None  # Its next occurrence is already pending.
    event = outcomes.decide_late_outcome(message, outcome, gap=gap, may_return=may_return)
    if event is not None:
        endings.end_send(tx, message, event)
        if isinstance(outcome, Accepted):
            _apply_early_receipts(tx, message.account_id or "", message.id)


def _apply_early_receipts(tx: Tx, account_id: str, message_id: str) -> None:
    account, gateway_id = tx.account(account_id), tx.message(message_id).gateway_id
    others = tuple(early for early in account.early_receipts if early[0] != gateway_id)
    tx.put(ACCOUNTS, account_id, replace(account, early_receipts=others))
    for early_id, status in account.early_receipts:
        if early_id == gateway_id:
            apply_receipt(tx, tx.message(message_id), status)
