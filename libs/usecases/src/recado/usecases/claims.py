"""The claim: the last step before a call, at which the present state decides what is sent."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from recado.contracts import events as ev
from recado.domain import pacing
from recado.domain.accounts import Account, Line
from recado.domain.gateway import NotCalled, Offline, Outgoing
from recado.domain.messages import Message
from recado.store import keys
from recado.store.projections import prefetch_around
from recado.store.questions import APPLIED_OFFSET, IN_BACKOFF, LINE
from recado.store.tables import ACCOUNTS, MESSAGES, POSTS
from recado.usecases import endings, holds, outcomes
from recado.usecases.holds import Check
from recado.usecases.outcomes import Attempt
from recado.usecases.tx import Tx
from recado.usecases.waiting import Wait, wait

# Heads that one claim may cancel or defer before it lets others have the tenant's lock.
HEADS_PER_CLAIM = 64
CHECK_IS_GOOD_FOR_SECONDS = 10
_DISCONNECTED = Offline("closed", "WhatsApp is disconnected.")


class Send(Struct, frozen=True, gc=False):
    """A committed claim."""

    attempt: Attempt
    message: Message
    outgoing: Outgoing
    # When the call may begin (monotonic), and how much sooner it could have.
    may_begin_at: float
    late_by: float
    # The line that the account could send from again the moment that this call ends.
    goes_on_with: tuple[str, Line] | None


class Stale(Struct, frozen=True):
    """Another sender's claim that has had no outcome for too long."""

    attempt: Attempt
    since: datetime


def claim(tx: Tx, account_id: str, check: Check, claim_id: str) -> Send | Stale | Wait:
    """The sender chooses `claim_id`, so asking again after an uncertain commit is safe."""
    account = tx.get(ACCOUNTS, account_id)
    if account is None:
        return Wait(check.instance, None)
    for lost in account.given_up:
        if lost.id == claim_id:
            # Its holder never learnt that the claim was committed, and so made no call.
            attempt = Attempt(account_id, account.instance, lost.message_id, claim_id)
            return outcomes.record(tx, attempt, NotCalled())
    if (held := account.claim) is not None:
        if held.id == claim_id:
            return _order(tx, account, tx.message(held.message_id), held.at + pacing.CLAIM_AHEAD)
        if held.at + tx.policy.stale_claim <= tx.now:
            return Stale(Attempt(account_id, account.instance, held.message_id, held.id), held.at)
        return wait(tx, account_id)
    is_fresh = tx.monotonic - check.began < CHECK_IS_GOOD_FOR_SECONDS
    if not (is_fresh and holds.observe(tx, account_id, check)):
        return wait(tx, account_id)

    zone, passed_over = tx.tenant.zone, dict[str, datetime]()
    for _ in range(HEADS_PER_CLAIM):
        account = tx.account(account_id)
        turn = pacing.next_turn(account, zone, tx.now, without=passed_over)
        if turn is None or turn[1] > tx.now + pacing.CLAIM_AHEAD:
            look_again = [*passed_over.values(), *(turn[1:] if turn else ())]
            return wait(tx, account_id, not_before=min(look_again, default=None))
        name, line = turn[0], account.lines[turn[0]]
        bound = (line.first, line.arrival)
        head, *rest = tx.select(LINE, keys.line(account_id, name), min(2, line.waiting), bound)
        if (head.ready_at, head.arrival) != bound:
            _move_head(tx, account, name, head)
        elif reason := endings.stop_reason(tx, head):
            endings.cancel(tx, head, reason)
        elif is_behind_backlog(tx, head):
            passed_over[name] = tx.now + _patience(tx.now - head.updated_at)
        elif head.campaign_id and (grace_ends := _grace_ends(tx, account, head)) > turn[1]:
            passed_over[name] = grace_ends
        elif until := _deferral(tx, account, head, turn[1]):
            tx.emit(ev.MessageDeferred(**head.ref(), until=until))
        else:
            if rest:
                _move_head(tx, account, name, rest[0])
            return _start(tx, account, head, claim_id, turn[1])
    return wait(tx, account_id)


def is_behind_backlog(tx: Tx, message: Message) -> bool:
    """Whether commands that were published before it was read may still cancel it."""
    if message.backlog_source is None or message.backlog_end is None:
        return False
    applied = tx.ask(APPLIED_OFFSET, message.backlog_source)
    return not applied or int(applied[0]) < message.backlog_end


def _patience(waited: timedelta) -> timedelta:
    return min(max(waited / 2, timedelta(milliseconds=50)), timedelta(seconds=2))


def _move_head(tx: Tx, account: Account, name: str, head: Message) -> None:
    line = replace(account.lines[name], first=head.ready_at, arrival=head.arrival)
    tx.put(ACCOUNTS, account.id, replace(account, lines={**account.lines, name: line}))


def _grace_ends(tx: Tx, account: Account, message: Message) -> datetime:
    """After a reconnection, a follow-up waits for the replies that were written meanwhile."""
    if message.cancel_on_reply and account.restored_at is not None:
        return account.restored_at + tx.policy.reply_grace
    return message.due_at


def _deferral(tx: Tx, account: Account, message: Message, at: datetime) -> datetime | None:
    """Until when it steps aside: for its grace, or for its recipient's backoff."""
    until = max(at, _grace_ends(tx, account, message))
    if pacing.has_retries(account):
        for other in tx.select(IN_BACKOFF, keys.within(account.id, message.contact or ""), 8):
            if other.ready_at > at and other.due_at <= at:
                until = max(until, other.ready_at + timedelta(microseconds=1))
    return until if until > at else None


def _start(tx: Tx, account: Account, message: Message, claim_id: str, at: datetime) -> Send | Wait:
    tx.emit(ev.SendStarted(**message.ref(), claim_id=claim_id))
    order = _order(tx, tx.account(account.id), tx.message(message.id), at)
    if account.connection == "open":
        return order
    # Without the pause on disconnection, a closed connection costs an attempt, but no call.
    outcomes.end_claim(tx, order.message, _DISCONNECTED)
    return wait(tx, account.id)


def _order(tx: Tx, account: Account, message: Message, at: datetime) -> Send:
    assert message.address is not None
    assert account.claim is not None
    quoted_id = quoted_text = None
    if message.post is not None and message.post.parent_id is not None:
        parent = tx.get(POSTS, message.post.parent_id)
        # The ticket may have had another contact then, whose words must not be quoted to this one.
        if parent and (parent.ticket_id, parent.contact) == (
            message.post.ticket_id,
            message.contact,
        ):
            quoted_id = parent.message.gateway_message_id
            quoted_text = quoted_id and parent.message.body
    media = message.media
    outgoing = Outgoing(
        message.address,
        message.form,
        message.outgoing_text,
        media.url if media else None,
        media.mime_type if media else None,
        media.file_name if media else None,
        quoted_id,
        quoted_text,
    )
    free_since = max(
        filter(None, (message.ready_at, pacing.gap_ends_at(account), account.resumed_at))
    )
    return Send(
        Attempt(account.id, account.instance, message.id, account.claim.id),
        message,
        outgoing,
        may_begin_at=tx.monotonic_of(at),
        late_by=0 if at > tx.now else (tx.now - free_since).total_seconds(),
        goes_on_with=None if account.delay_max else _ready_line(tx, account, message.line),
    )


def _ready_line(tx: Tx, account: Account, name: str) -> tuple[str, Line] | None:
    line = account.lines.get(name)
    return (name, line) if line is not None and line.first <= tx.now else None


def prefetch_after(tx: Tx, send: Send) -> None:
    """What recording this send reads, and the claim that follows it at once."""
    account_id = send.attempt.account_id
    tx.prefetch(MESSAGES, send.message.id)
    prefetch_around(tx, send.message)
    if send.goes_on_with is not None:
        name, line = send.goes_on_with
        if send.message.backlog_source is not None:
            tx.prefetch_answer(APPLIED_OFFSET, send.message.backlog_source)
        tx.prefetch_selection(LINE, keys.line(account_id, name), 2, (line.first, line.arrival))
