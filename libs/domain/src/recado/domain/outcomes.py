"""What the end of a call means for its message."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from recado.contracts import events as ev
from recado.domain import pacing
from recado.domain.accounts import Account
from recado.domain.gateway import (
    Accepted,
    NotCalled,
    Offline,
    Outcome,
    Refused,
    Sighting,
    TryLater,
    Unknown,
)
from recado.domain.messages import Message
from recado.domain.numbers import contact_of
from recado.domain.policy import Policy
from recado.domain.windows import local_day

NEVER_CALLED = "Not sent: its sender stalled before the call. It is safe to send it again."
REFUSED_BY_WHATSAPP = "WhatsApp refused the message after the gateway had taken it."


def decide_outcome(
    message: Message,
    account: Account,
    outcome: Outcome,
    *,
    now: datetime,
    zone: str,
    chance: float,
    policy: Policy,
) -> ev.SendEnded:
    """The outcome of the claim that the message is under."""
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
            return ev.SendUnconfirmed(**fields, error=outcome.error)
        return ev.MessageSent(**fields, gateway_message_id=outcome.gateway_id)
    if isinstance(outcome, Refused):
        counted = None if outcome.not_on_whatsapp else ordinal
        return ev.SendFailed(**fields, error=outcome.error, ordinal=counted)
    if isinstance(outcome, Offline) and holds_queue(account, outcome):
        return ev.SendAborted(**fields)
    if message.attempts < policy.max_attempts:
        retry_at = now + policy.backoff(message.attempts)
        return ev.SendFailed(**fields, error=outcome.error, retry_at=retry_at)
    counted = ordinal if isinstance(outcome, TryLater) else None
    return ev.SendFailed(**fields, error=outcome.error, ordinal=counted)


def holds_queue(account: Account, outcome: Offline) -> bool:
    return outcome.connection == "unreachable" or account.pause_on_disconnect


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
    error = NEVER_CALLED if isinstance(outcome, NotCalled) else outcome.error
    return ev.SendFailed(**fields, error=error)


def look_alikes(message: Message, since: datetime, sightings: Iterable[Sighting]) -> list[Sighting]:
    """Outgoing messages with this one's recipient and content, from after its claim."""
    since = since.replace(microsecond=0)
    return [
        sighting
        for sighting in sightings
        if sighting.at >= since
        and sighting.form == message.form
        and sighting.text == message.outgoing_text
        and any(contact_of(address) == message.contact for address in sighting.addresses)
    ]
