"""Messages of either origin as a search finds them, and a tenant's usage."""

from datetime import date, datetime
from typing import Any

from pydantic import Field

from .fields import ERASED, Snake
from .queue import JobType
from .sequences import After
from .words import Block, CancelReason, FailureCode, Kind, MessageType, Origin, Status


class MessageRecord(Snake):
    id: str
    origin: Origin
    author_id: str
    account_id: str | None
    ticket_id: str | None
    campaign_id: str | None
    series_id: str | None
    number: str | None
    type: JobType
    kind: Kind
    message_type: MessageType | None = Field(description="Of a scheduled message.")
    text: str | None = Field(description="The text, or the caption of media.")
    file_name: str | None
    media_id: str | None = None
    after: After | None = None
    reference: str | None
    metadata: dict[str, Any] | None
    status: Status = Field(description="All that wait are `pending`, and `blocked_by` says why.")
    blocked_by: Block | None
    attempts: int
    error_code: FailureCode | None
    error_message: str | None
    unconfirmed: bool
    cancel_reason: CancelReason | None
    cancel_on_reply: bool
    gateway_message_id: str | None
    created_at: datetime
    updated_at: datetime
    scheduled_at: datetime = Field(description="The time that it is or was due.")
    expires_at: datetime | None
    sent_at: datetime | None
    delivered_at: datetime | None
    read_at: datetime | None
    replied_at: datetime | None
    erased: bool = Field(description=ERASED)


class DailyUsage(Snake):
    """A message counts once, on the day that it was sent or failed. So do its receipts."""

    day: date = Field(description="In the tenant's time zone.")
    account_id: str
    sent: int
    failed: int
    delivered: int
    read: int
    replied: int
