"""Scheduled messages: chats and notes that an agent asks to have posted on a ticket later."""

from datetime import datetime
from typing import Any, Self

from pydantic import Field, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from .calendar import Recurrence
from .directory import TicketStatus
from .fields import (
    ERASED,
    Camel,
    CamelRequest,
    Caption,
    Changes,
    Id,
    Text,
    Time,
    check_not_both,
    check_one_of,
)
from .labels import Metadata, Reference
from .media import MEDIA_ID
from .sequences import AFTER, After
from .templates import FALLBACK, FALLBACK_USED, Template
from .words import Block, CancelReason, FailureCode, MessageType, SendType, Status


class ScheduleInput(CamelRequest):
    ticket_id: Id
    body: Caption = Field(default="", description="It may be empty only beside a file.")
    scheduled_at: Time | None = None
    after: After | None = Field(default=None, description=AFTER)
    media_id: Id | None = Field(default=None, description=MEDIA_ID)
    message_type: MessageType = "chat"
    parent_id: Id | None = None
    signature: StrictBool = True
    fallback_template: Template | None = Field(default=None, description=FALLBACK)
    expires_at: Time | None = None
    recurrence: Recurrence | None = None
    cancel_on_reply: StrictBool = False
    reference: Reference | None = None
    metadata: Metadata | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.media_id is None and "body" not in self.model_fields_set:
            raise PydanticCustomError("required", "give it or mediaId", {"field": "body"})
        if self.media_id is None and not self.body.strip():
            raise PydanticCustomError("blank", "must not be blank", {"field": "body"})
        check_one_of(self, "scheduled_at", "after")
        check_not_both(self, "after", "recurrence")
        return self


class EditInput(CamelRequest, Changes):
    choices = ("body", "scheduled_at", "expires_at", "media_id")
    removable = ("expires_at", "media_id")

    body: Text | None = None
    scheduled_at: Time | None = None
    expires_at: Time | None = Field(default=None, description="An explicit null removes it.")
    media_id: Id | None = Field(default=None, description="An explicit null removes the file.")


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
    media_id: str | None = None
    file_name: str | None = None
    fallback_template: Template | None = None
    fallback_used: bool = Field(default=False, description=FALLBACK_USED)
    scheduled_at: datetime = Field(description="While it is blocked by `previous`, the earliest.")
    after: After | None = None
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
