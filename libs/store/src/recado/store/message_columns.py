"""The columns by which messages are found. Each is worked out from the message's state."""

from datetime import datetime, timedelta
from typing import Any

from recado.domain.messages.claims import WAITED_FOR
from recado.domain.messages.message import Message
from recado.domain.queues.sub_queues import key_of

_FIRST_LOOKUP = timedelta(seconds=1)

TYPES = {
    "content": "bigint",
    "shared_text": "bigint",
    "stage": "text",
    "is_claimed": "boolean",
    "is_job": "boolean",
    "arrival": "bigint",
    "created_at": "timestamptz",
    "ready_at": "timestamptz",
    "sort_at": "timestamptz",
    "account_id": "text",
    "author": "text",
    "kind": "text",
    "sub_queue": "text",
    "ticket_id": "text",
    "campaign_id": "text",
    "contact": "text",
    "number": "text",
    "gateway_id": "text",
    "backoff": "text",
    "unconfirmed_since": "timestamptz",
    "unconfirmed_claim": "text",
    "upload_id": "text",
    "series_id": "text",
    "sequence_id": "text",
    "reference": "text",
    "expires_at": "timestamptz",
    "timer_at": "timestamptz",
    "lookup_at": "timestamptz",
}


def values_of(message: Message, _: datetime) -> tuple[Any, ...]:
    personal, target, unconfirmed_since = (
        message.personal,
        message.target,
        unconfirmed_since_of(message),
    )
    return (
        message.content.id,
        message.shared_text and message.shared_text.id,
        stage_of(message),
        message.status == "processing",
        message.is_job,
        message.arrival,
        message.created_at,
        _ready_since(message) if message.is_open else None,
        sort_time(message),
        message.account_id,
        message.author,
        job_kind(message),
        sub_queue_id(message),
        target.ticket_id,
        target.campaign_id,
        personal.contact,
        digits_of(personal.address),
        message.gateway_id,
        backoff_of(message),
        unconfirmed_since,
        message.unconfirmed_claim_id,
        personal.media and personal.media.upload_id,
        open_series(message),
        open_sequence(message),
        personal.reference,
        message.expires_at,
        message.timer_at,
        unconfirmed_since and message.updated_at + _FIRST_LOOKUP,
    )


def _ready_since(message: Message) -> datetime:
    """A note whose command came late has not waited yet, so its timer is soon looked at again."""
    if message.account_id:
        return message.ready_at
    if message.awaits_previous:
        return message.expires_at or message.ready_at
    return max(message.ready_at, message.updated_at)


def stage_of(message: Message) -> str:
    """`pending` and `processing` share the stage `open`, so that a claim changes no index."""
    return "open" if message.is_open else message.status


def job_kind(message: Message) -> str | None:
    return message.kind if message.is_job else None


def sub_queue_id(message: Message) -> str | None:
    return key_of(message).id if message.account_id is not None and message.is_open else None


def backoff_of(message: Message) -> str | None:
    """Of a contact's messages that have stepped aside, those `behind` wait for one `ahead`."""
    if message.retry_at is None or not message.is_open:
        return None
    is_waited_for = message.error is not None or message.deferred_for in WAITED_FOR
    return "ahead" if is_waited_for else "behind"


def open_series(message: Message) -> str | None:
    return message.series.id if message.series and message.is_open else None


def open_sequence(message: Message) -> str | None:
    return message.sequence_id if message.after and message.is_open else None


def unconfirmed_since_of(message: Message) -> datetime | None:
    """An erased message can no longer be recognised in the gateway's history."""
    return None if message.status == "cancelled" or message.erased else message.unconfirmed_since


def sort_time(message: Message) -> datetime:
    """Scheduled messages and waiting jobs are listed by their time; other jobs by their end."""
    if not message.is_job or message.is_open:
        return message.due_at
    return message.sent_at or message.updated_at


def digits_of(address: str | None) -> str | None:
    return address and address.partition("@")[0]
