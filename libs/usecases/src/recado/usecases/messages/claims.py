"""The claim: the last step before a call, at which the present state decides what is sent."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.contents import Media
from recado.domain.gateway import NotCalled, Offline, Outcome, Outgoing, TryLater
from recado.domain.media.media_files import download_id, mime_type_of, name_of
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import Line, line_of
from recado.domain.queues.summaries import is_summary, slot_of
from recado.domain.stored import replace
from recado.store.indexes import Key
from recado.store.lookups import (
    APPLIED_OFFSET,
    APPLIED_OFFSET_OF_TENANT,
    IN_BACKOFF,
    LINE,
    LINES_IN_SUMMARY,
    Range,
    SortKey,
)
from recado.store.projections import prefetch_around, put_campaign_line
from recado.store.tables import (
    ACCOUNTS,
    CAMPAIGN_LINES,
    DOWNLOADS,
    MESSAGES,
    TICKET_MESSAGES,
    backoff_of,
)
from recado.usecases.accounts import holds
from recado.usecases.accounts.connection import ConnectionCheck
from recado.usecases.messages import endings, errands, outcomes
from recado.usecases.messages.errands import Errand, FetchMedia
from recado.usecases.messages.outcomes import Attempt
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries
from recado.usecases.queues.offers import Wait, wait

# Heads that one claim may cancel or defer before it lets others have the tenant's lock.
HEADS_PER_CLAIM = 64
CHECK_IS_GOOD_FOR_SECONDS = 10
_COMPARED_IN_BACKOFF = 8
_LONGEST_PATIENCE = timedelta(seconds=2)


class Send(Struct, frozen=True, gc=False):
    """A committed claim."""

    attempt: Attempt
    message: Message
    outgoing: Outgoing
    # When the call may begin (monotonic), and how much sooner it could have.
    may_begin_at: float
    late_by: float
    # If the account could send again the moment that this call ends: what its next claim reads.
    goes_on_with: list[tuple[Range[Any], Key, SortKey]]


class Stale(Struct, frozen=True):
    """Another sender's claim that has had no outcome for too long."""

    attempt: Attempt
    since: datetime


def claim(
    tx: Tx,
    account_id: str,
    check: ConnectionCheck,
    claim_id: str,
    slow: Collection[str] = (),
    has_room: Callable[[], bool] = lambda: True,
) -> Send | Stale | Wait | Errand:
    """The sender chooses `claim_id`, so asking again after an uncertain commit is safe.

    `slow` has the keys of the errands that the sender is still busy with. `has_room` says whether
    it has the memory for another of the tenant's texts.
    """
    account = tx.get(ACCOUNTS, account_id)
    if account is None:
        return Wait(check.instance, None)
    for lost in account.unconfirmed_claims:
        if lost.id == claim_id:
            # Its holder never learnt that the claim was committed, and so made no call.
            attempt = Attempt(account_id, account.instance, lost.message_id, claim_id)
            return outcomes.record(tx, attempt, NotCalled())
    if (held := account.claim) is not None:
        attempt = Attempt(account_id, account.instance, held.message_id, held.id)
        if held.id == claim_id:
            if (claimed := tx.message(held.message_id)).erased:
                return outcomes.record(tx, attempt, NotCalled())
            return _order(tx, account, claimed, held.at + pacing.CLAIM_AHEAD)
        if held.at + tx.policy.stale_claim <= tx.now:
            return Stale(attempt, held.at)
        return wait(tx, account_id)
    is_fresh = tx.monotonic - check.began < CHECK_IS_GOOD_FOR_SECONDS
    if not (is_fresh and holds.record_check(tx, account_id, check)):
        return wait(tx, account_id)

    if not has_room():
        return wait(tx, account_id, not_before=tx.now + _LONGEST_PATIENCE / 2)
    return _claim_next(tx, account_id, claim_id, slow)


def _claim_next(
    tx: Tx, account_id: str, claim_id: str, slow: Collection[str]
) -> Send | Wait | Errand:
    """Looks at the head of the line whose turn it is, until one is free to leave.

    A head that can never leave is cancelled. One that must wait for its own sake steps aside,
    and one that waits for something that its whole line needs has the line passed over.
    """
    passed_over = dict[str, datetime]()
    for _ in range(HEADS_PER_CLAIM):
        turn, lines = _next_turn(tx, account_id, passed_over)
        if turn is None or turn[1] > tx.now + pacing.CLAIM_AHEAD:
            look_again = [*passed_over.values(), *(turn[1:] if turn else ())]
            return wait(tx, account_id, not_before=min(look_again, default=None))
        name, at = turn
        account, line = tx.account(account_id), lines[name]
        head, *rest = tx.select(LINE, (account_id, name), min(2, line.waiting), line.bound)
        if (head.ready_at, head.arrival) != line.bound:
            _move_head(tx, account, line, head)  # The turn went by a guess, so it is drawn again.
            continue

        message = _first_due(tx, account, head, at)
        if reason := endings.stop_reason(tx, message):
            endings.cancel(tx, message, reason)
        elif is_behind_backlog(tx, message):
            passed_over[name] = tx.now + _patience(tx.now - message.updated_at)
        elif deferral := _behind_earlier_message(tx, account, message, at):
            tx.emit(deferral)
        elif (errand := errands.errand_for(tx, account, message)) is None:
            if rest and message is head:
                _move_head(tx, account, line, rest[0])
            return _start(tx, account, message, claim_id, at)
        elif errand.key not in slow:
            wait(tx, account_id)
            return errand
        elif isinstance(errand, FetchMedia) and message.campaign_id is None:
            until = tx.now + errands.STEP_ASIDE_FOR
            tx.emit(ev.MessageDeferred(**message.ref(), until=until, reason="fetching_media"))
        else:
            passed_over[name] = tx.now + _LONGEST_PATIENCE
    return wait(tx, account_id)


def _next_turn(
    tx: Tx, account_id: str, passed_over: Collection[str]
) -> tuple[tuple[str, datetime] | None, dict[str, Line]]:
    """The turn, and the lines that it was drawn from. A summary that is due is opened first."""
    account = tx.account(account_id)
    while True:
        turn = pacing.next_turn(account, tx.zone, tx.now, without=passed_over)
        if turn is None or not is_summary(turn[0]) or turn[1] > tx.now + pacing.CLAIM_AHEAD:
            return turn, account.lines
        # This many include one that is not passed over, which goes before the rest of the summary.
        account = summaries.opened(tx, account, len(passed_over) + 1, turn[:1])
        summaries.tighten(tx, account_id, turn[:1])


def is_behind_backlog(tx: Tx, message: Message) -> bool:
    """Whether commands that were published before it was read may still cancel it."""
    if message.backlog_source is None or message.backlog_end is None:
        return False
    # The partition as a whole may be held up by another tenant's commands.
    source, end = message.backlog_source, message.backlog_end
    asked = APPLIED_OFFSET, APPLIED_OFFSET_OF_TENANT
    return not any(int(applied) >= end for it in asked for applied in tx.ask(it, source))


def _patience(waited: timedelta) -> timedelta:
    return min(max(waited / 2, timedelta(milliseconds=50)), _LONGEST_PATIENCE)


def _move_head(tx: Tx, account: Account, line: Line, head: Message) -> None:
    line = replace(line, first=head.ready_at, arrival=head.arrival)
    if head.campaign_id is not None:
        put_campaign_line(tx, account.id, head.line, line)
    else:
        tx.put(ACCOUNTS, account.id, replace(account, lines={**account.lines, head.line: line}))


def _first_due(tx: Tx, account: Account, head: Message, at: datetime) -> Message:
    """Messages that waited behind one other are ready together, and leave in order of due time."""
    if backoff_of(head) == "behind":
        key = account.id, head.contact, "behind"
        for other in tx.select(IN_BACKOFF, key, _COMPARED_IN_BACKOFF):
            if other.id == head.id:
                break
            paused = summaries.is_paused(tx, other)
            is_blocked = pacing.blocked_by(other, account, tx.zone, at, campaign_paused=paused)
            if pacing.LANE[other.kind] == pacing.LANE[head.kind] and not is_blocked:
                return other
    return head


def _behind_earlier_message(
    tx: Tx, account: Account, message: Message, at: datetime
) -> ev.MessageDeferred | None:
    """A contact gets their messages in order, so this waits for one that has stepped aside."""
    if not pacing.has_retries(account):
        return None
    key = account.id, message.contact, "ahead"
    others = tx.select(IN_BACKOFF, key, _COMPARED_IN_BACKOFF)
    earlier = [other for other in others if other.due_at <= at < other.ready_at]
    if not earlier:
        return None
    last = max(earlier, key=lambda other: other.ready_at)
    return ev.MessageDeferred(
        **message.ref(),
        until=last.ready_at + timedelta(microseconds=1),
        reason="earlier_message" if last.deferred_for == "fetching_media" else "retry",
    )


def _start(tx: Tx, account: Account, message: Message, claim_id: str, at: datetime) -> Send | Wait:
    """What is known to fail costs an attempt, but no call."""
    file: ev.SentFile | None = None
    failure: Outcome | None = None
    if account.connection != "open":
        failure = Offline("disconnected")  # Only without the pause on disconnection.
    elif message.media is not None:
        file, failure = _file_of(tx, message, message.media)
    tx.emit(ev.SendStarted(**message.ref(), claim_id=claim_id, file=file))
    if failure is None:
        return _order(tx, tx.account(account.id), tx.message(message.id), at)
    outcomes.end_claim(tx, tx.message(message.id), failure)
    return wait(tx, account.id)


def _file_of(tx: Tx, message: Message, media: Media) -> tuple[ev.SentFile | None, Outcome | None]:
    if media.upload_id is not None:
        return ev.SentFile(media.upload_id, media.upload_size, media.found_type), None
    download = tx.existing(DOWNLOADS, download_id(message))
    if download.error is None:
        return download.file, None
    # A failed fetch is used up, so that the next attempt fetches again.
    tx.put(DOWNLOADS, download_id(message), replace(download, keep_until=tx.now))
    return None, TryLater(download.error, "media_unavailable")


def _order(tx: Tx, account: Account, message: Message, at: datetime) -> Send:
    assert message.address is not None
    assert account.claim is not None
    quoted_id = quoted_text = None
    if message.post is not None and message.post.parent_id is not None:
        parent = tx.get(TICKET_MESSAGES, message.post.parent_id)
        # The ticket may have had another contact then, whose words must not be quoted to this one.
        if parent and (parent.ticket_id, parent.contact) == (
            message.post.ticket_id,
            message.contact,
        ):
            quoted_id = parent.message.gateway_message_id
            quoted_text = quoted_id and parent.body
    media, file = message.media, message.sent_file
    outgoing = Outgoing(
        message.address,
        message.form,
        message.outgoing_text,
        mime_type_of(media, file) if media and file else None,
        name_of(media, file) if media and file else None,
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
        goes_on_with=[]
        if account.settings.whatsapp_delay_max
        else _ready_line(tx, account, message),
    )


def _ready_line(tx: Tx, account: Account, sent: Message) -> list[tuple[Range[Any], Key, SortKey]]:
    slot, key = slot_of(sent.line, line_of(sent)), (account.id, sent.line)
    line = account.lines.get(slot)
    if line is None or line.first > tx.now:
        return []
    if sent.campaign_id is None:
        return [(LINE, key, line.bound)]
    own = tx.existing(CAMPAIGN_LINES, sent.line).line
    return [(LINES_IN_SUMMARY, (account.id, slot), line.bound), (LINE, key, own.bound)]


def prefetch_after(tx: Tx, send: Send) -> None:
    """What recording this send reads, and the claim that follows it at once."""
    tx.prefetch(MESSAGES, send.message.id)
    prefetch_around(tx, send.message)
    if send.goes_on_with and send.message.backlog_source is not None:
        tx.prefetch_answer(APPLIED_OFFSET, send.message.backlog_source)
    for scope, key, since in send.goes_on_with:
        tx.prefetch_selection(scope, key, 2, since)
