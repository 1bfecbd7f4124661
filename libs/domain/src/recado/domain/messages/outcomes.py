"""What the end of a call, or a later receipt, means for its message."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.context import Context
from recado.domain.gateway import (
    Accepted,
    NotCalled,
    Offline,
    Outcome,
    ReceiptStatus,
    Refused,
    TryLater,
    Unknown,
)
from recado.domain.messages.endings import Ending, with_consequences
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.windows import local_day
from recado.domain.tenants.directory import PostedMessage

_NEVER_CALLED = TryLater(
    "Not sent: its sender stalled before the call. It is safe to send it again.", "not_called"
)
_REFUSED_BY_WHATSAPP = Refused("WhatsApp refused the message after the gateway had taken it.")
# These say something about the number or the file, and nothing about the account.
_NO_SIGN_OF_FAILING = ("not_on_whatsapp", "media_unavailable", "empty_audio")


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
    now, policy = context.now, context.policy
    fields: dict[str, Any] = {**message.ref(), "claim_id": message.claim_id}
    if not isinstance(outcome, NotCalled):
        gap = pacing.draw_gap(account, chance)
        fields["gap"] = pacing.rest_of_gap(account, gap, now - gap_from) if gap_from else gap
    # A call of unknown outcome may have reached the contact, so it counts as a send does.
    if isinstance(outcome, Accepted | Unknown):
        fields["ordinal"] = account.sends + 1
        fields["cap_day"] = local_day(context.zone, now) if pacing.is_capped(message.kind) else None
    ending: Ending
    match outcome:
        case Accepted():
            ending = ev.MessageSent(**fields, gateway_message_id=outcome.gateway_id)
        case Unknown():
            until = None if outcome.may_land_until is None else time_of(outcome.may_land_until)
            until = until if until and until > now else None
            ending = ev.SendUnconfirmed(**fields, error=outcome.error, may_land_until=until)
        case NotCalled():
            ending = ev.SendAborted(**fields)
        case Offline() if _holds_queue(account, outcome):
            ending = ev.SendAborted(**fields)
        case Offline() | TryLater() if message.attempts < policy.max_attempts:
            ending = _failed(outcome, **fields, retry_at=now + policy.backoff(message.attempts))
        case _:
            counts = not isinstance(outcome, Offline) and outcome.code not in _NO_SIGN_OF_FAILING
            ending = _failed(outcome, **fields, ordinal=account.sends + 1 if counts else None)
    return with_consequences(message, ending, context, posted)


def decide_late_outcome(
    message: Message,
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
            ending = _sent_after_all(message, outcome.gateway_id, gap)
        case NotCalled() | Offline() if message.unconfirmed and may_return:
            ending = ev.SendAborted(**message.ref())
        case NotCalled() if message.unconfirmed:
            ending = _failed(_NEVER_CALLED, **message.ref())
        case Offline() | Refused() | TryLater() if message.unconfirmed:
            ending = _failed(outcome, **message.ref())
        case _:
            return []
    return with_consequences(message, ending, context, posted)


def decide_receipt(
    message: Message, status: ReceiptStatus, context: Context, posted: PostedMessage | None = None
) -> list[ev.Event]:
    """Receipts repeat and come in any order, so none moves a message back, and delivery wins."""
    if status == "error":
        if message.status != "sent" or message.delivered_at is not None:
            return []
        refused = _failed(_REFUSED_BY_WHATSAPP, **message.ref(), ordinal=message.ordinal)
        return with_consequences(message, refused, context)
    events: list[ev.Event] = []
    # A retry that still waits is needless, now that the first copy is known to have arrived.
    if message.refused_by_receipt and message.status in ("failed", "pending"):
        sent = _sent_after_all(message, message.gateway_id)
        events = with_consequences(message, sent, context, posted)
    elif message.status != "sent":
        return []
    if message.delivered_at is None:
        events.append(ev.MessageDelivered(**message.ref()))
    if status == "read" and message.read_at is None:
        events.append(ev.MessageRead(**message.ref()))
    return events


def _holds_queue(account: Account, outcome: Offline) -> bool:
    return outcome.code != "disconnected" or account.settings.whatsapp_pause_on_disconnect


def _sent_after_all(message: Message, id: str | None, gap: float | None = None) -> ev.MessageSent:
    return ev.MessageSent(**message.ref(), gateway_message_id=id, ordinal=message.ordinal, gap=gap)


def _failed(outcome: Refused | TryLater | Offline, **fields: Any) -> ev.SendFailed:
    return ev.SendFailed(**fields, error=outcome.error, error_code=outcome.code)
