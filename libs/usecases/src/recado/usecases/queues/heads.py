"""Finds the message at the head of an account's queue."""

from collections.abc import Collection

from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.pacing import Turn
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey, with_replaced
from recado.domain.stored import replace
from recado.store.lookups import IN_SUB_QUEUE, STEPPED_ASIDE
from recado.store.message_columns import backoff_of
from recado.store.projections import put_campaign_sub_queue
from recado.store.tables import ACCOUNTS
from recado.usecases.messages.loading import STEPPED_ASIDE_COMPARED
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries


def next_turn(tx: Tx, account_id: str, passed_over: Collection[SubQueueKey]) -> Turn | None:
    """A turn that has come is never a summary's, since that is opened to find its campaign."""
    account, soon = tx.account(account_id), tx.now + pacing.CLAIM_AHEAD
    while True:
        turn = pacing.next_turn(account, tx.zone, tx.now, without=passed_over)
        if turn is None or not turn.sub_queue.key.is_summary or turn.at > soon:
            return turn
        # Loading one more campaign than were passed over finds the first that may go.
        account = summaries.opened(tx, account, len(passed_over) + 1, [turn.sub_queue])
        summaries.tighten(tx, account_id, turn.sub_queue.key)


def head_of(tx: Tx, account_id: str, turn: Turn) -> tuple[Message, Message | None] | None:
    """The message whose turn it is, and the one that heads its sub-queue once it has left.

    A sub-queue's bound stays behind when its head is cancelled or edited. Then the turn may belong
    to another sub-queue, so this corrects the bound and gives None.
    """
    it = turn.sub_queue
    head, *rest = tx.select(IN_SUB_QUEUE, (account_id, it.key.id), min(2, it.waiting), it.bound)
    if (head.ready_at, head.arrival) != it.bound:
        move_bound(tx, account_id, it, head)
        return None
    if backoff_of(head) == "behind" and (earlier := _due_before(tx, head, turn)):
        return earlier, None
    return head, rest[0] if rest else None


def move_bound(tx: Tx, account_id: str, sub_queue: SubQueue, head: Message) -> None:
    moved = replace(sub_queue, first=head.ready_at, arrival=head.arrival)
    if moved.key.campaign_id is not None:
        put_campaign_sub_queue(tx, account_id, moved)
        return
    account = tx.account(account_id)
    sub_queues = with_replaced(account.sub_queues, moved)
    tx.put(ACCOUNTS, account_id, replace(account, sub_queues=sub_queues))


def _due_before(tx: Tx, head: Message, turn: Turn) -> Message | None:
    """Messages that waited behind one other are ready together, and leave in order of due time."""
    account = tx.account_of(head)
    key = account.id, head.contact, "behind"
    for other in tx.select(STEPPED_ASIDE, key, STEPPED_ASIDE_COMPARED):
        if other.id == head.id:
            break
        paused = summaries.is_paused(tx, other)
        is_blocked = pacing.blocked_by(other, account, tx.zone, turn.at, campaign_paused=paused)
        if pacing.LANE[other.kind] == pacing.LANE[head.kind] and not is_blocked:
            return other
    return None
