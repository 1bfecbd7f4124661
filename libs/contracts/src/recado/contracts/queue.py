"""The WhatsApp queue: jobs, stats, settings and opt-outs."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StrictBool, StrictInt, StrictStr, model_validator
from pydantic_core import PydanticCustomError

from .calendar import Recurrence, SendWindow
from .fields import (
    ERASED,
    Caption,
    Changes,
    Id,
    Name,
    Number,
    Request,
    Snake,
    Text,
    Time,
    check_not_both,
    check_one_of,
)
from .labels import Metadata, Reference
from .limits import MESSAGES_PER_SECOND
from .media import MEDIA_ID
from .sequences import AFTER, After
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


class OneJob(JobOptions):
    number: Number
    after: After | None = Field(default=None, description=AFTER)

    @model_validator(mode="after")
    def _has_one_time(self) -> Self:
        check_not_both(self, "after", "send_at")
        check_not_both(self, "after", "recurrence")
        return self


class TextInput(OneJob):
    message: Text
    fallback_template: Template | None = Field(default=None, description=FALLBACK)


class TemplateInput(OneJob):
    template: Template


class WithMedia(Request):
    media: Source | None = None
    media_id: Id | None = Field(default=None, description=MEDIA_ID)
    media_type: MediaType | None = Field(default=None, description="Required with `media`.")
    mime_type: Name | None = None
    file_name: Name | None = None

    @property
    def has_media(self) -> bool:
        return self.media is not None or self.media_id is not None

    @model_validator(mode="after")
    def _has_one_file(self) -> Self:
        check_not_both(self, "media", "media_id")
        if self.media is not None and self.media_type is None:
            raise PydanticCustomError("required", "is required with media", {"field": "media_type"})
        return self


class MediaInput(WithMedia, OneJob):
    caption: Caption | None = None

    @model_validator(mode="after")
    def _has_a_file(self) -> Self:
        check_one_of(self, "media", "media_id")
        return self


class AudioInput(OneJob):
    audio: Source | None = None
    media_id: Id | None = Field(default=None, description=MEDIA_ID)
    file_name: Name | None = Field(default=None, description="A label; the contact sees none.")

    @model_validator(mode="after")
    def _has_a_file(self) -> Self:
        check_one_of(self, "audio", "media_id")
        return self


JobInput = TextInput | MediaInput | AudioInput | TemplateInput


class JobEdit(Changes):
    choices = ("message", "send_at", "expires_at")
    removable = ("expires_at",)

    message: Text | None = Field(default=None, description="The text, or the caption of media.")
    send_at: Time | None = None
    expires_at: Time | None = Field(default=None, description="An explicit null removes it.")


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
    media_id: str | None = None
    after: After | None = None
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
    paused_until: datetime | None = Field(default=None, description="When the `manual` hold ends.")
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
