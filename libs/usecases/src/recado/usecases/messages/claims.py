"""Claims an account's next messages for a sender. `domain/messages/claims.py` has the rules."""

from collections.abc import Callable, Collection
from datetime import timedelta

from msgspec import Struct

from recado.domain.accounts.account import Account
from recado.domain.gateway import Instance, NotCalled, TryLater
from recado.domain.media.media_files import download_id
from recado.domain.messages.claims import Candidate, Claimed, PassedOver, decide_claim
from recado.domain.messages.errands import Errand
from recado.domain.queues import call_rate, pacing
from recado.domain.stored import replace
from recado.store.tables import ACCOUNTS, DOWNLOADS, MESSAGES
from recado.usecases.accounts import holds
from recado.usecases.accounts.connection import ConnectionCheck
from recado.usecases.messages import loading, outcomes, unanswered
from recado.usecases.messages.sends import Send, send_of
from recado.usecases.messages.unanswered import LookUp
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues.heads import MOST_CALLS_PER_CLAIM, Heads
from recado.usecases.queues.offers import Wait, wait

# One claim may cancel or defer this many messages before it lets others have the tenant's lock.
HEADS_PER_CLAIM = 64
CHECK_IS_GOOD_FOR_SECONDS = 10
_WAIT_FOR_MEMORY = timedelta(seconds=1)


class Calls(Struct, frozen=True, gc=False):
    """These are made beside each other, and the sender comes back without waiting for them."""

    sends: list[Send]
    then: Wait


def claim(
    tx: Tx,
    account_id: str,
    check: ConnectionCheck | Instance,
    claim_id: str,
    slow: Collection[str] = (),
    has_room: Callable[[], bool] = lambda: True,
) -> Send | Calls | LookUp | Wait | Errand:
    """The sender chooses `claim_id`, so asking again after an uncertain commit is safe.

    Where it has not checked the connection, it gives the instance that it was offered. `slow` has
    the keys of the errands that it is still busy with. `has_room` says whether it has the memory
    for another of the tenant's texts.
    """
    account = tx.get(ACCOUNTS, account_id)
    if account is None:
        return Wait(check if isinstance(check, Instance) else check.place, None)
    if (again := _claimed_before(tx, account, claim_id)) is not None:
        return again
    if account.claims:
        if look_up := unanswered.attend_to(tx, account):
            return look_up
        if not account.can_claim:
            return wait(tx, account_id)
    if not _is_checked(tx, account, check):
        return wait(tx, account_id)
    if not has_room():
        return wait(tx, account_id, not_before=tx.now + _WAIT_FOR_MEMORY)
    return _claim_next(tx, account_id, claim_id, slow)


def _claimed_before(tx: Tx, account: Account, claim_id: str) -> Send | Calls | Wait | None:
    """A sender that asks again never learnt that its claims were committed, and made no call."""
    own = [
        it for it in (*account.unconfirmed_claims, *account.claims) if it.id.startswith(claim_id)
    ]
    if not own:
        return None
    sends = []
    for held in own:
        message = tx.get(MESSAGES, held.message_id)
        has_moved = not account.had_its_instance_at(held.at)
        if message and message.claim_id == held.id and not message.erased and not has_moved:
            sends.append(send_of(tx, message, held.at + pacing.CLAIM_AHEAD))
        else:
            outcomes.record(tx, outcomes.attempt_of(account, held), NotCalled())
    if len(sends) == 1 and not account.makes_several_calls:
        return sends[0]
    return Calls(sends, wait(tx, account.id)) if sends else wait(tx, account.id)


def _is_checked(tx: Tx, account: Account, check: ConnectionCheck | Instance) -> bool:
    if isinstance(check, Instance):
        holds.follow_operator(tx, account.id)
        return not account.needs_check
    is_fresh = tx.monotonic - check.began < CHECK_IS_GOOD_FOR_SECONDS
    return is_fresh and holds.record_check(tx, account.id, check)


def _claim_next(
    tx: Tx, account_id: str, claim_id: str, slow: Collection[str]
) -> Send | Calls | Wait | Errand:
    """Looks at the message whose turn it is, and at the next, until one is free to leave."""
    heads, sends, not_before = Heads(tx, account_id), list[Send](), None
    for _ in range(HEADS_PER_CLAIM):
        turn = heads.next_turn()
        if turn is None or not heads.has_come(turn):
            not_before = min(
                [*heads.passed_over.values(), *([turn.at] if turn else [])], default=None
            )
            break
        if (found := heads.head_of(turn)) is None:
            continue  # The sub-queue's earliest time was stale, and has now been corrected.
        message, following = found
        candidate = loading.candidate_of(tx, message, turn.at)
        its_id = f"{claim_id}-{len(sends)}" if sends else claim_id
        match decide_claim(candidate, its_id, tx.context, slow):
            case Claimed() as claimed:
                if following is not None:
                    heads.move_bound(turn.sub_queue, following)
                send = _start(tx, candidate, claimed)
                if not candidate.account.makes_several_calls:
                    return send or wait(tx, account_id)
                sends += [send] if send else []
                if len(sends) == MOST_CALLS_PER_CLAIM or not tx.account(account_id).can_claim:
                    break
            case list(events):
                tx.append(events)
            case PassedOver(look_again_at):
                heads.passed_over[turn.sub_queue.key] = look_again_at
            case errand if not sends:
                wait(tx, account_id)  # No offer is then made while the errand is run.
                return errand
            case _:
                break  # The next claim comes to this errand.
    then = wait(tx, account_id, not_before=not_before)
    return Calls(sends, then) if sends else then


def _start(tx: Tx, candidate: Candidate, claimed: Claimed) -> Send | None:
    tx.emit(claimed.started)
    message = tx.message(candidate.message.id)
    if claimed.failure is None:
        account, send = tx.account_of(message), send_of(tx, message, candidate.at)
        stale_at = tx.now + tx.policy.claim_lasts(has_file=message.has_file)
        account = account.with_claim(replace(account.claims[-1], stale_at=stale_at))
        tx.put(ACCOUNTS, account.id, call_rate.after_claim(account, candidate.at))
        return send
    if isinstance(claimed.failure, TryLater) and candidate.download is not None:
        # A failed fetch is used up, so that the next attempt fetches again.
        tx.put(DOWNLOADS, download_id(message), replace(candidate.download, keep_until=tx.now))
    outcomes.end_claim(tx, message, claimed.failure)
    return None
