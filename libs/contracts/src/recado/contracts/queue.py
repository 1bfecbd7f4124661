"""The WhatsApp queue: jobs, stats, settings and opt-outs."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StrictBool, StrictInt, StrictStr

from .calendar import Recurrence, SendWindow
from .fields import ERASED, Caption, Id, Name, Number, Request, Snake, Text, Time
from .labels import Metadata, Reference
from .limits import MESSAGES_PER_SECOND
from .templates import FALLBACK, FALLBACK_USED, Template
from .words import (
    Block,
    CancelReason,
    ConnectionCause,
    ConnectionState,
    Hold,
    JobStatus,
    Kind,
    MediaType,
    MessageErrorCode,
    OptOutSource,
)

JobType = Literal["text", "media", "audio", "template"]
Source = Annotated[StrictStr, Field(min_length=1, description="An http(s) address, or base64.")]
Seconds = Annotated[float, Field(ge=0, le=86_400, strict=True, allow_inf_nan=False)]
Cap = Annotated[StrictInt, Field(ge=1, le=10_000_000)]


class JobOptions(Request):
    account_id: Id | None = Field(default=None, description="Needed by an owner of several.")
    kind: Kind = "individual"
    send_at: Time | None = None
    expires_at: Time | None = None
    recurrence: Recurrence | None = None
    cancel_on_reply: StrictBool = False
    reference: Reference | None = None
    metadata: Metadata | None = None


class TextInput(JobOptions):
    number: Number
    message: Text
    fallback_template: Template | None = Field(default=None, description=FALLBACK)


class TemplateInput(JobOptions):
    number: Number
    template: Template


class MediaInput(JobOptions):
    number: Number
    media: Source
    media_type: MediaType
    mime_type: Name | None = None
    file_name: Name | None = None
    caption: Caption | None = None


class AudioInput(JobOptions):
    number: Number
    audio: Source
    file_name: Name | None = Field(default=None, description="A label; the contact sees none.")


JobInput = TextInput | MediaInput | AudioInput | TemplateInput


class Job(Snake):
    id: str
    account_id: str
    number: str | None
    type: JobType
    kind: Kind
    message: str | None = Field(description="The text, a caption, or a template's filled body.")
    template: Template | None = None
    fallback_template: Template | None = None
    fallback_used: bool = Field(default=False, description=FALLBACK_USED)
    status: JobStatus
    scheduled_at: datetime | None = Field(
        description="While the job waits, an estimate; null when that is over five years away."
    )
    sent_at: datetime | None
    attempts: int
    error_message: str | None
    error_code: MessageErrorCode | None = None
    cancel_reason: CancelReason | None
    unconfirmed: bool
    gateway_message_id: str | None
    campaign_id: str | None
    created_at: datetime
    media_type: MediaType | None
    file_name: str | None
    media_url: str | None = Field(default=None, description="Where its file is fetched from.")
    media_size: int | None = Field(default=None, description="The bytes of an uploaded file.")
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


class JobCounts(Snake):
    pending: int
    processing: int
    paused: int
    sent: int
    failed: int
    cancelled: int
    total: int


class QueueStats(JobCounts):
    queue_paused: bool
    pause_reason: Hold | None
    connection: ConnectionState
    connection_cause: ConnectionCause | None


class HourlySends(Snake):
    hour: datetime
    sent: int


class Cleared(Snake):
    cleared: int


class QueueSettings(Snake):
    """As a PATCH body, only the fields that are present change."""

    model_config = ConfigDict(extra="forbid")

    whatsapp_delay_min: Seconds = 5
    whatsapp_delay_max: Seconds = 15
    messages_per_second: Annotated[StrictInt, Field(ge=1, le=MESSAGES_PER_SECOND)] = Field(
        default=20, description="The most calls in a second, where a gateway takes several at once."
    )
    whatsapp_pause_on_disconnect: StrictBool = True
    whatsapp_queue_enabled: StrictBool = True
    send_window: SendWindow | None = None
    daily_cap: Cap | None = None
    warm_up: Annotated[tuple[Cap, ...], Field(max_length=366)] | None = Field(
        default=None, description="Caps for successive days of sending, from when it is set."
    )
    host_handles_replies: StrictBool = Field(
        default=False, description="The host applies opt-outs and replies, so none is waited for."
    )


class OptOutRecord(Snake):
    number: str | None = Field(description="Null once the contact is erased.")
    source: OptOutSource
    created_at: datetime
