"""What the end of a call, or a later receipt, means for its message."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.contents import Content
from recado.domain.context import Context
from recado.domain.gateway import (
    Accepted,
    NotCalled,
    NotSent,
    Offline,
    Outcome,
    Refused,
    Throttled,
    TryLater,
    Unknown,
)
from recado.domain.messages.cancels_by_hand import CancelsByHand, was_cancelled_since
from recado.domain.messages.endings import Ending, with_consequences
from recado.domain.messages.gateway_ids import is_digest, kept_as
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.windows import local_day
from recado.domain.stored import replace
from recado.domain.tenants.directory import PostedMessage

_NEVER_CALLED = TryLater(
    "Not sent: its sender stalled before the call. It is safe to send it again.", "not_called"
)
REFUSED_BY_WHATSAPP = Refused("WhatsApp refused the message after the gateway had taken it.")
# These say something about the contact or the message, and nothing about the account.
_NO_SIGN_OF_FAILING = (
    *("not_on_whatsapp", "media_unavailable", "empty_audio", "window_closed", "unsupported"),
    *("template_unavailable", "template_mismatch", "marketing_limit", "opted_out"),
)
# After its limit on one contact, WhatsApp asks for a wait of 4 to the power of the tries so far.
_PAIR_LIMIT_SECONDS = (1, 4, 16, 64, 256)


def decide_outcome(
    message: Message,
    account: Account,
    outcome: Outcome,
    context: Context,
    *,
    chance: float,
    time_of: Callable[[float], datetime],
    posted: PostedMessage | None = None,
    gap_from: datetime | None = None,
) -> list[ev.Event]:
    """The end of the claim that the message is under. `time_of` reads a monotonic time.

    `gap_from` is for a call that is learnt of late, so that the account does not wait twice.
    """
    now = context.now
    fields: dict[str, Any] = {**message.ref(), "claim_id": message.claim_id}
    if not isinstance(outcome, NotCalled):
        gap = pacing.draw_gap(account, chance)
        fields["gap"] = pacing.rest_of_gap(account, gap, now - gap_from) if gap_from else gap
    # A call of unknown outcome may have reached the contact, so it counts as a send does.
    if isinstance(outcome, Accepted | Unknown):
        fields["cap_day"] = local_day(context.zone, now) if pacing.is_capped(message.kind) else None
    # Calls that were under way together fail together, and that is one sign of a failing account.
    is_same_trouble = account.failed_at and (message.claimed_at or now) < account.failed_at
    ordinal = None if is_same_trouble and not isinstance(outcome, Accepted) else account.sends + 1
    ending: Ending
    match outcome:
        case Accepted():
            ending = _sent(message, outcome.gateway_id, context, **fields, ordinal=ordinal)
        case Unknown():
            until = None if outcome.may_land_until is None else time_of(outcome.may_land_until)
            until = until if until and until > now else None
            ending = ev.SendUnconfirmed(
                **fields, ordinal=ordinal, error=outcome.error, may_land_until=until
            )
        case NotCalled():
            ending = ev.SendAborted(**fields)
        case _:
            return _not_sent(message, account, outcome, context, fields, ordinal)
    return with_consequences(message, ending, context, posted)


def _not_sent(
    message: Message,
    account: Account,
    outcome: NotSent,
    context: Context,
    fields: dict[str, Any],
    ordinal: int | None,
    *,
    may_return: bool = True,
) -> list[ev.Event]:
    """The same refusal may be a call's answer, or come later in a receipt."""
    now, policy = context.now, context.policy
    has_fallback = message.personal.fallback is not None and not message.uses_fallback
    counts = isinstance(outcome, Refused | TryLater) and outcome.code not in _NO_SIGN_OF_FAILING
    ending: Ending = _failed(outcome, **fields, ordinal=ordinal if counts else None)
    match outcome if may_return else None:
        case Throttled():
            ending = ev.SendAborted(**fields)
        case Offline() as offline if _holds_queue(account, offline):
            ending = ev.SendAborted(**fields)
        case Offline() | TryLater() if message.attempts < policy.max_attempts:
            ending = _failed(outcome, **fields, retry_at=now + policy.backoff(message.attempts))
        case Refused(code="window_closed") if has_fallback:
            ending = _failed(outcome, **fields, retry_at=now)
    events = with_consequences(message, ending, context)
    if outcome == Throttled("contact") and isinstance(events[-1], ev.SendAborted):
        seconds = _PAIR_LIMIT_SECONDS[min(message.pair_limits, len(_PAIR_LIMIT_SECONDS) - 1)]
        until = now + timedelta(seconds=seconds)
        events.append(ev.MessageDeferred(**message.ref(), until=until, reason="pair_limit"))
    return events


def decide_late_outcome(
    message: Message,
    account: Account,
    outcome: Outcome,
    context: Context,
    *,
    gap: float | None,
    last_bulk_cancel_at: datetime | None,
    posted: PostedMessage | None = None,
) -> list[ev.Event]:
    """News of a claim that was already given up as unconfirmed."""
    # It waits again only if no bulk cancel can have missed it, and no successor waits already.
    claimed_at = message.unconfirmed_since or context.now
    was_missed = last_bulk_cancel_at is not None and last_bulk_cancel_at >= claimed_at
    may_return = message.series is None and not was_missed
    ending: Ending
    match outcome:
        case Accepted() if message.status != "cancelled":
            ending = _sent_after_all(message, outcome.gateway_id, context, gap)
        case NotCalled() | Offline() if message.unconfirmed and may_return:
            ending = ev.SendAborted(**message.ref())
        case NotCalled() if message.unconfirmed:
            ending = _failed(_NEVER_CALLED, **message.ref())
        case Throttled() | Refused() if message.unconfirmed:
            fields = message.ref()
            return _not_sent(
                message, account, outcome, context, fields, None, may_return=may_return
            )
        case Offline() | TryLater() if message.unconfirmed:
            ending = _failed(outcome, **message.ref())
        case _:
            return []
    return with_consequences(message, ending, context, posted)


def decide_refusal(
    message: Message,
    account: Account,
    failure: NotSent,
    context: Context,
    by_hand: CancelsByHand,
) -> list[ev.Event]:
    """A receipt says that a message which the gateway took has not left. Delivery wins over it."""
    if message.status != "sent" or message.delivered_at is not None:
        return []
    claimed_at = message.claimed_at or context.now
    # An account that has been bound again since then was removed, which cancelled all that waited.
    was_missed = was_cancelled_since(by_hand, message, claimed_at)
    may_return = account.had_its_instance_at(claimed_at) and not was_missed
    fields = message.ref()
    return _not_sent(
        message, account, failure, context, fields, message.ordinal, may_return=may_return
    )


def decide_delivery(
    message: Message, context: Context, posted: PostedMessage | None = None, *, is_read: bool
) -> list[ev.Event]:
    """Receipts repeat and come in any order, so none moves a message back."""
    events: list[ev.Event] = []
    # A retry that still waits is needless, now that the first copy is known to have arrived.
    if message.refused_by_receipt and message.status in ("failed", "pending"):
        sent = _sent_after_all(message, message.gateway_id, context)
        events = with_consequences(message, sent, context, posted)
    elif message.status != "sent":
        return []
    if message.delivered_at is None:
        events.append(ev.MessageDelivered(**message.ref()))
    if is_read and message.read_at is None:
        events.append(ev.MessageRead(**message.ref()))
    return events


def _holds_queue(account: Account, outcome: Offline) -> bool:
    return outcome.code != "disconnected" or account.settings.whatsapp_pause_on_disconnect


def _sent(message: Message, id: str | None, context: Context, /, **fields: Any) -> ev.MessageSent:
    kept, content = id and kept_as(id), None
    if kept and is_digest(kept) and not message.erased:
        content = message.content
        if kept != id:
            content = Content(context.next_arrival(), replace(message.personal, gateway_id=id))
    return ev.MessageSent(**fields, gateway_message_id=kept, content=content)


def _sent_after_all(
    message: Message, id: str | None, context: Context, gap: float | None = None
) -> ev.MessageSent:
    return _sent(message, id, context, **message.ref(), ordinal=message.ordinal, gap=gap)


def _failed(outcome: NotSent, **fields: Any) -> ev.SendFailed:
    return ev.SendFailed(**fields, error=outcome.error, error_code=outcome.code)
