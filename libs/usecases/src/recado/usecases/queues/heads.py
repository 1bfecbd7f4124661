"""Finds the message at the head of an account's queue."""

from collections.abc import Container
from datetime import datetime, timedelta

from recado.contracts.words import Hold
from recado.domain.accounts.account import Account
from recado.domain.messages.message import Message
from recado.domain.queues import call_rate, pacing
from recado.domain.queues.pacing import Turn
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey, with_replaced
from recado.domain.stored import replace
from recado.store.lookups import IN_SUB_QUEUE, STEPPED_ASIDE, SortKey
from recado.store.message_columns import backoff_of
from recado.store.projections import put_campaign_sub_queue
from recado.store.tables import ACCOUNTS
from recado.usecases.messages import loading
from recado.usecases.messages.loading import STEPPED_ASIDE_COMPARED
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries

# A contact who has a call under way is passed over. This far into a sub-queue, another is sought.
_FURTHEST = 1024
# The end of such a call brings a sender back, so this only covers one that has died.
_LOOK_AGAIN_AFTER = timedelta(seconds=1)
MOST_CALLS_PER_CLAIM = 32


class Heads:
    """One transaction's way through an account's queue."""

    def __init__(
        self,
        tx: Tx,
        account_id: str,
        busy: Container[str | None] | None = None,
        despite: Hold | None = None,
    ) -> None:
        """It passes over the contacts in `busy`, by default those who have a call under way."""
        self._despite = despite
        self._tx = tx
        self._busy = busy
        self._account_id = account_id
        # Sub-queues that must wait as a whole, and until when.
        self.passed_over: dict[SubQueueKey, datetime] = {}
        # Where a sub-queue goes on behind contacts who must wait. Its stored bound stays at those.
        self._beyond: dict[SubQueueKey, SortKey] = {}
        self._loaded: set[SubQueueKey] = set()

    def next_turn(self) -> Turn | None:
        """A turn that has come is never a summary's, since that is opened to find its campaign."""
        tx, account = self._tx, self._tx.account(self._account_id)
        while True:
            turn = pacing.next_turn(
                self._ahead(account), tx.calendar, tx.now, without=self.passed_over
            )
            if turn is None or not turn.sub_queue.key.is_summary or not self.has_come(turn):
                return turn
            # Loading one more campaign than were passed over finds the first that may go.
            most = len(self.passed_over) + len(self._beyond) + 1
            account = summaries.opened(tx, account, most, [turn.sub_queue])
            summaries.tighten(tx, account.id, turn.sub_queue.key)

    def has_come(self, turn: Turn) -> bool:
        return turn.at <= self._tx.now + pacing.CLAIM_AHEAD

    def head_of(self, turn: Turn) -> tuple[Message, Message | None] | None:
        """The message whose turn it is, and the one that heads its sub-queue once it has left.

        A sub-queue's bound stays behind when its head is cancelled or edited. Then the turn may
        belong to another sub-queue, so this corrects the bound and gives None.
        """
        tx, it, account = self._tx, turn.sub_queue, self._tx.account(self._account_id)
        if account.makes_several_calls and it.key not in self._loaded:
            self._load_next_calls(account, turn)
        waiting, found = self._first_waiting(it, 1)
        free = found[0] if found else None
        if waiting and _place_of(waiting[0]) != it.bound:
            self.move_bound(it, waiting[0])
        elif free is None:
            self.passed_over[it.key] = tx.now + _LOOK_AGAIN_AFTER
        elif free is not waiting[0]:
            self._beyond[it.key] = _place_of(free)
        elif backoff_of(free) and (earlier := _due_before(tx, free, turn)):
            return earlier, None
        else:
            return free, waiting[1] if len(waiting) > 1 else None
        return None

    def move_bound(self, sub_queue: SubQueue, head: Message) -> None:
        tx, moved = self._tx, replace(sub_queue, first=head.ready_at, arrival=head.arrival)
        if moved.key in self._beyond:
            self._beyond[moved.key] = moved.bound
        elif moved.key.campaign_id is not None:
            put_campaign_sub_queue(tx, self._account_id, moved)
        else:
            account = tx.account(self._account_id)
            sub_queues = with_replaced(account.sub_queues, moved)
            tx.put(ACCOUNTS, account.id, replace(account, sub_queues=sub_queues))

    def _ahead(self, account: Account) -> Account:
        if self._despite:
            account = replace(account, holds=tuple(h for h in account.holds if h != self._despite))
        if not self._beyond:
            return account
        bounds = [self._beyond.get(it.key, it.bound) for it in account.sub_queues]
        sub_queues = tuple(
            replace(it, first=first, arrival=arrival)
            for it, (first, arrival) in zip(account.sub_queues, bounds, strict=True)
        )
        return replace(account, sub_queues=sub_queues)

    def _first_waiting(self, it: SubQueue, wanted: int) -> tuple[list[Message], list[Message]]:
        """A sub-queue's first waiting messages, and the first of each contact who has no call."""
        tx, account = self._tx, self._tx.account(self._account_id)
        busy = call_rate.busy_contacts(account, tx.now) if self._busy is None else self._busy
        count = min(wanted + 1, it.waiting)
        while True:
            rows = tx.select(IN_SUB_QUEUE, (account.id, it.key.id), count, it.bound)
            waiting = [row for row in rows if row.status == "pending"]
            free: dict[str | None, Message] = {}
            for row in waiting:
                if row.contact not in busy:
                    free.setdefault(row.contact, row)
            is_all = len(rows) < count or len(waiting) >= it.waiting or count >= _FURTHEST
            if is_all or len(free) >= wanted:
                return waiting, list(free.values())[:wanted]
            count = min(count * 4, _FURTHEST)

    def _load_next_calls(self, account: Account, turn: Turn) -> None:
        """Otherwise each message that this transaction claims would cost a round trip."""
        turns = account.settings.messages_per_second * pacing.CLAIM_AHEAD.total_seconds()
        _, free = self._first_waiting(turn.sub_queue, min(int(turns), MOST_CALLS_PER_CLAIM) + 1)
        with self._tx.together():
            for message in free:
                loading.candidate_of(self._tx, message, turn.at)
        self._loaded.add(turn.sub_queue.key)


def _place_of(message: Message) -> SortKey:
    return message.ready_at, message.arrival


def _due_before(tx: Tx, head: Message, turn: Turn) -> Message | None:
    """A contact's messages that have stepped aside and are ready again leave in their old order."""
    account, others = tx.account_of(head), list[Message]()
    with tx.together():
        for backoff in ("ahead", "behind"):
            key = account.id, head.contact, backoff
            others += tx.select(STEPPED_ASIDE, key, STEPPED_ASIDE_COMPARED)
    for other in sorted(others, key=_due_place):
        if _due_place(other) >= _due_place(head):
            break
        is_ready = other.status == "pending" and other.ready_at <= turn.at
        if is_ready and pacing.LANE[other.kind] == pacing.LANE[head.kind]:
            paused = summaries.is_paused(tx, other)
            if not pacing.blocked_by(other, account, tx.calendar, turn.at, campaign_paused=paused):
                return other
    return None


def _due_place(message: Message) -> SortKey:
    return message.due_at, message.arrival
