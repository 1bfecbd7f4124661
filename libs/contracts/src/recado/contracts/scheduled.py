"""Scheduled messages: chats and notes that an agent asks to have posted on a ticket later."""

from datetime import datetime
from typing import Self

from pydantic import Field, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from .calendar import Recurrence
from .fields import Camel, CamelRequest, Id, Text, Time
from .words import Block, CancelReason, FailureCode, MessageType, SendType, Status


class ScheduleInput(CamelRequest):
    ticket_id: Id
    body: Text
    scheduled_at: Time
    message_type: MessageType = "chat"
    parent_id: Id | None = None
    signature: StrictBool = True
    expires_at: Time | None = None
    recurrence: Recurrence | None = None
    cancel_on_reply: StrictBool = False


class EditInput(CamelRequest):
    body: Text | None = None
    scheduled_at: Time | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.body is None and self.scheduled_at is None:
            raise PydanticCustomError("nothingToChange", "give body, scheduledAt or both")
        return self


class ScheduledMessage(Camel):
    id: str = Field(alias="_id")
    tenant_id: str
    ticket_id: str
    contact_id_snapshot: str
    author_user_id: str
    author_name_snapshot: str
    author_send_type: SendType
    message_type: MessageType
    body: str
    signature: bool
    parent_id: str | None
    media_id: None = None
    scheduled_at: datetime
    timezone_snapshot: str
    status: Status
    cancel_reason: CancelReason | None
    unconfirmed: bool
    claimed_at: datetime | None
    sent_message_id: str | None
    sent_at: datetime | None
    attempt_count: int
    last_error: str | None
    error_code: FailureCode | None = None
    queue_job_id: str
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    recurrence: Recurrence | None
    series_id: str | None
    cancel_on_reply: bool
    delivered_at: datetime | None
    read_at: datetime | None
    blocked_by: Block | None
