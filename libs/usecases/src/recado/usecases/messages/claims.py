"""Claims an account's next message for a sender. `domain/messages/claims.py` has the rules."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from recado.domain.gateway import NotCalled, TryLater
from recado.domain.media.media_files import download_id
from recado.domain.messages.claims import Candidate, Claimed, PassedOver, decide_claim
from recado.domain.messages.errands import Errand
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import SubQueueKey
from recado.domain.stored import replace
from recado.store.tables import ACCOUNTS, DOWNLOADS
from recado.usecases.accounts import holds
from recado.usecases.accounts.connection import ConnectionCheck
from recado.usecases.messages import loading, outcomes, unanswered
from recado.usecases.messages.outcomes import Attempt
from recado.usecases.messages.sends import Send, send_of
from recado.usecases.messages.unanswered import LookUp
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import heads
from recado.usecases.queues.offers import Wait, wait

# One claim may cancel or defer this many messages before it lets others have the tenant's lock.
HEADS_PER_CLAIM = 64
CHECK_IS_GOOD_FOR_SECONDS = 10
_WAIT_FOR_MEMORY = timedelta(seconds=1)


def claim(
    tx: Tx,
    account_id: str,
    check: ConnectionCheck,
    claim_id: str,
    slow: Collection[str] = (),
    has_room: Callable[[], bool] = lambda: True,
) -> Send | LookUp | Wait | Errand:
    """The sender chooses `claim_id`, so asking again after an uncertain commit is safe.

    `slow` has the keys of the errands that the sender is still busy with. `has_room` says whether
    it has the memory for another of the tenant's texts.
    """
    account = tx.get(ACCOUNTS, account_id)
    if account is None:
        return Wait(check.instance, None)
    for lost in account.unconfirmed_claims:
        if lost.id == claim_id:
            # Its sender never learnt that the claim was committed, and so made no call.
            attempt = Attempt(account_id, account.instance, lost.message_id, claim_id)
            return outcomes.record(tx, attempt, NotCalled())
    if (held := account.claim) is not None:
        attempt = Attempt(account_id, account.instance, held.message_id, held.id)
        if held.id == claim_id:  # The same sender asks again, and gets the same message.
            if (claimed := tx.message(held.message_id)).erased:
                return outcomes.record(tx, attempt, NotCalled())
            return send_of(tx, claimed, held.at + pacing.CLAIM_AHEAD)
        return unanswered.attend_to(tx, attempt, held)
    is_fresh = tx.monotonic - check.began < CHECK_IS_GOOD_FOR_SECONDS
    if not (is_fresh and holds.record_check(tx, account_id, check)):
        return wait(tx, account_id)

    if not has_room():
        return wait(tx, account_id, not_before=tx.now + _WAIT_FOR_MEMORY)
    return _claim_next(tx, account_id, claim_id, slow)


def _claim_next(
    tx: Tx, account_id: str, claim_id: str, slow: Collection[str]
) -> Send | Wait | Errand:
    """Looks at the message whose turn it is, and at the next, until one is free to leave."""
    passed_over: dict[SubQueueKey, datetime] = {}
    for _ in range(HEADS_PER_CLAIM):
        turn = heads.next_turn(tx, account_id, passed_over)
        if turn is None or turn.at > tx.now + pacing.CLAIM_AHEAD:
            look_again = [*passed_over.values(), *([turn.at] if turn else [])]
            return wait(tx, account_id, not_before=min(look_again, default=None))
        if (found := heads.head_of(tx, account_id, turn)) is None:
            continue  # The sub-queue's earliest time was stale, and has now been corrected.
        message, following = found
        candidate = loading.candidate_of(tx, message, turn.at)
        match decide_claim(candidate, claim_id, tx.context, slow):
            case Claimed() as claimed:
                if following is not None:
                    heads.move_bound(tx, account_id, turn.sub_queue, following)
                return _start(tx, candidate, claimed)
            case list(events):
                tx.append(events)
            case PassedOver(look_again_at):
                passed_over[turn.sub_queue.key] = look_again_at
            case errand:
                wait(tx, account_id)  # No offer is then made while the errand is run.
                return errand
    return wait(tx, account_id)


def _start(tx: Tx, candidate: Candidate, claimed: Claimed) -> Send | Wait:
    tx.emit(claimed.started)
    message = tx.message(candidate.message.id)
    if claimed.failure is None:
        account = tx.account_of(message)
        stale_at = tx.now + tx.policy.claim_lasts(has_file=message.has_file)
        tx.put(ACCOUNTS, account.id, replace(account, stale_at=stale_at))
        return send_of(tx, message, candidate.at)
    if isinstance(claimed.failure, TryLater) and candidate.download is not None:
        # A failed fetch is used up, so that the next attempt fetches again.
        tx.put(DOWNLOADS, download_id(message), replace(candidate.download, keep_until=tx.now))
    outcomes.end_claim(tx, message, claimed.failure)
    return wait(tx, candidate.account.id)
