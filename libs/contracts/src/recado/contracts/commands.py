"""What other services publish to the commands topic: a REST body, plus who acts and on what."""

from typing import Any, Literal

from pydantic import AliasChoices, ConfigDict, Field, StrictBool

from .calendar import ENDS_SERIES
from .directory import AccountInput, TicketInput, UserInput
from .fields import IGNORES_OTHER_FIELDS, Id, Label, Request, Snake, Time
from .queue import AudioInput, JobEdit, MediaInput, TemplateInput, TextInput
from .scheduled import EditInput, ScheduleInput


class CommandEnvelope(Snake):
    """A CloudEvent in structured JSON. It is applied once per (`tenantid`, `source`, `id`)."""

    specversion: Literal["1.0"]
    id: Id
    source: Label = Field(min_length=1)
    type: Label
    tenantid: Id
    data: Any = None
    traceparent: Label | None = None


class ByUser(Request):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    user_id: Id = Field(alias="userId")


class OnTarget(Request):
    id: Id


class Creation(ByUser):
    id: Id | None = Field(default=None, description="The caller's own id for the new message.")


class OnAccount(ByUser):
    account_id: Id | None = Field(default=None, validation_alias=AliasChoices("account_id", "id"))


class ScheduleMessage(ScheduleInput, Creation):
    pass


class EditMessage(EditInput, ByUser, OnTarget):
    pass


class EditJob(JobEdit, ByUser, OnTarget):
    """`EditMessage` in a job's words. Either shape edits a job or a scheduled message."""


class CancelMessage(ByUser, OnTarget):
    """Cancels a scheduled message or a job."""

    model_config = IGNORES_OTHER_FIELDS

    series: StrictBool = Field(default=False, description=ENDS_SERIES, exclude_if=lambda it: not it)


class EnqueueText(TextInput, Creation):
    type: Literal["text"] = "text"


class EnqueueMedia(MediaInput, Creation):
    type: Literal["media"]


class EnqueueAudio(AudioInput, Creation):
    type: Literal["audio"]


class EnqueueTemplate(TemplateInput, Creation):
    type: Literal["template"]


class PauseQueue(OnAccount):
    model_config = IGNORES_OTHER_FIELDS

    until: Time | None = Field(default=None, description="When the pause ends by itself.")


class ResumeQueue(OnAccount):
    pass


class UpdateSettings(Request):
    """The other fields are a PATCH of the account's settings, or without one, the tenant's."""

    model_config = ConfigDict(extra="allow", validate_by_name=True, serialize_by_alias=True)

    user_id: Id | None = Field(default=None, alias="userId")
    id: Id | None = None
    account_id: Id | None = None


class UpsertUser(UserInput, OnTarget):
    model_config = IGNORES_OTHER_FIELDS


class UpsertTicket(TicketInput, OnTarget):
    model_config = IGNORES_OTHER_FIELDS


class DeleteTicket(OnTarget):
    model_config = IGNORES_OTHER_FIELDS


class UpsertAccount(AccountInput, OnTarget):
    pass


ENQUEUE_BY_TYPE: dict[str, type[Request]] = {
    "text": EnqueueText,
    "media": EnqueueMedia,
    "audio": EnqueueAudio,
    "template": EnqueueTemplate,
}

COMMANDS: dict[str, tuple[type[Request], ...]] = {
    "EnqueueMessage": tuple(ENQUEUE_BY_TYPE.values()),
    "EditMessage": (EditMessage, EditJob),
    **{
        shape.__name__: (shape,)
        for shape in (
            ScheduleMessage,
            CancelMessage,
            PauseQueue,
            ResumeQueue,
            UpdateSettings,
            UpsertUser,
            UpsertTicket,
            DeleteTicket,
            UpsertAccount,
        )
    },
}
