"""Scheduled messages: chats and notes that an agent asks to have posted on a ticket later."""

from datetime import datetime
from typing import Any, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    StrictBool,
    model_serializer,
    model_validator,
)
from pydantic_core import PydanticCustomError

from .calendar import Recurrence
from .directory import TicketStatus
from .fields import ERASED, Camel, CamelRequest, Id, Text, Time
from .labels import Metadata, Reference
from .templates import FALLBACK, FALLBACK_USED, Template
from .words import Block, CancelReason, FailureCode, MessageType, SendType, Status


class ScheduleInput(CamelRequest):
    ticket_id: Id
    body: Text
    scheduled_at: Time
    message_type: MessageType = "chat"
    parent_id: Id | None = None
    signature: StrictBool = True
    fallback_template: Template | None = Field(default=None, description=FALLBACK)
    expires_at: Time | None = None
    recurrence: Recurrence | None = None
    cancel_on_reply: StrictBool = False
    reference: Reference | None = None
    metadata: Metadata | None = None


class EditInput(CamelRequest):
    body: Text | None = None
    scheduled_at: Time | None = None
    expires_at: Time | None = Field(default=None, description="An explicit null removes it.")

    @property
    def changes_expiry(self) -> bool:
        return "expires_at" in self.model_fields_set

    @model_serializer(mode="wrap")
    def _without_untouched_expiry(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Written out as null, it would ask for the expiry to be removed."""
        fields: dict[str, Any] = serialize(self)
        if not self.changes_expiry:
            fields.pop("expiresAt", None)
            fields.pop("expires_at", None)
        return fields

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.body is None and self.scheduled_at is None and not self.changes_expiry:
            raise PydanticCustomError("nothingToChange", "give body, scheduledAt or expiresAt")
        return self


class ScheduledMessage(Camel):
    id: str = Field(alias="_id")
    tenant_id: str
    ticket_id: str
    contact_id_snapshot: str | None
    author_user_id: str
    author_name_snapshot: str | None
    author_send_type: SendType
    message_type: MessageType
    body: str | None
    signature: bool
    parent_id: str | None
    media_id: None = None
    fallback_template: Template | None = None
    fallback_used: bool = Field(default=False, description=FALLBACK_USED)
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
    replied_at: datetime | None = None
    reference: str | None = None
    metadata: dict[str, Any] | None = None
    blocked_by: Block | None
    erased: bool = Field(default=False, description=ERASED)


class TicketCheck(Camel):
    """What an author needs to know of a ticket before writing a message for it."""

    status: TicketStatus | None = Field(description="Null when there is no such ticket.")
    on_whatsapp: bool
    full: bool = Field(description="It has as many pending messages as it may, of all authors.")
