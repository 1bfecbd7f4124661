"""What the end of a call means for its message."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from recado.domain import events as ev
from recado.domain.accounts.account import Account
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
from recado.domain.messages.message import Message
from recado.domain.policy import SendPolicy
from recado.domain.queues import pacing
from recado.domain.queues.windows import local_day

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
    *,
    now: datetime,
    zone: str,
    chance: float,
    policy: SendPolicy,
    time_of: Callable[[float], datetime],
) -> ev.SendEnded:
    """The outcome of the claim that the message is under. `time_of` reads a monotonic time."""
    fields: dict[str, Any] = message.ref()
    fields["claim_id"] = message.claim_id
    if isinstance(outcome, NotCalled):
        return ev.SendAborted(**fields)
    fields["gap"] = pacing.draw_gap(account, chance)
    ordinal = account.sends + 1
    if isinstance(outcome, Accepted | Unknown):
        fields["ordinal"] = ordinal
        if pacing.is_capped(message.kind):
            fields["cap_day"] = local_day(zone, now)
        if isinstance(outcome, Unknown):
            until = None if outcome.may_land_until is None else time_of(outcome.may_land_until)
            fields["may_land_until"] = until if until and until > now else None
            return ev.SendUnconfirmed(**fields, error=outcome.error)
        return ev.MessageSent(**fields, gateway_message_id=outcome.gateway_id)
    if isinstance(outcome, Offline) and holds_queue(account, outcome):
        return ev.SendAborted(**fields)
    if not isinstance(outcome, Refused) and message.attempts < policy.max_attempts:
        return _failed(outcome, **fields, retry_at=now + policy.backoff(message.attempts))
    counts = not isinstance(outcome, Offline) and outcome.code not in _NO_SIGN_OF_FAILING
    return _failed(outcome, **fields, ordinal=ordinal if counts else None)


def holds_queue(account: Account, outcome: Offline) -> bool:
    return outcome.code != "disconnected" or account.settings.whatsapp_pause_on_disconnect


def decide_late_outcome(
    message: Message, outcome: Outcome, *, gap: float | None, may_return: bool
) -> ev.SendEnded | None:
    """News of a claim that was already given up as unconfirmed.

    `may_return` is false when a bulk cancel since the claim might have covered the message.
    """
    fields = message.ref()
    if isinstance(outcome, Accepted):
        if message.status == "cancelled":
            return None
        return ev.MessageSent(
            **fields, gateway_message_id=outcome.gateway_id, ordinal=message.ordinal, gap=gap
        )
    if isinstance(outcome, Unknown) or not message.unconfirmed:
        return None
    if isinstance(outcome, NotCalled | Offline) and may_return:
        return ev.SendAborted(**fields)
    return _failed(_NEVER_CALLED if isinstance(outcome, NotCalled) else outcome, **fields)


def decide_receipt(message: Message, status: ReceiptStatus) -> list[ev.MessageEvent]:
    """Receipts repeat and come in any order, so none moves a message back, and delivery wins."""
    if status == "error":
        if message.status != "sent" or message.delivered_at is not None:
            return []
        return [_failed(_REFUSED_BY_WHATSAPP, **message.ref(), ordinal=message.ordinal)]
    events: list[ev.MessageEvent] = []
    # A retry that still waits is needless, now that the first copy is known to have arrived.
    if message.refused_by_receipt and message.status in ("failed", "pending"):
        events.append(
            ev.MessageSent(
                **message.ref(), gateway_message_id=message.gateway_id, ordinal=message.ordinal
            )
        )
    elif message.status != "sent":
        return []
    if message.delivered_at is None:
        events.append(ev.MessageDelivered(**message.ref()))
    if status == "read" and message.read_at is None:
        events.append(ev.MessageRead(**message.ref()))
    return events


def _failed(outcome: Refused | TryLater | Offline, **fields: Any) -> ev.SendFailed:
    return ev.SendFailed(**fields, error=outcome.error, error_code=outcome.code)
