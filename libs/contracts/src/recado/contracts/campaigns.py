"""Campaigns: one text for a list of recipients."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from .fields import Caption, Label, Name, Request, Snake
from .lists import RejectedCause, RejectedReason, WarningCode
from .queue import JobCounts, JobOptions, Source
from .reasons import Params
from .templates import Template
from .words import Block, CampaignPauseReason, Kind, MediaType


class CampaignOptions(JobOptions):
    name: Name
    message: Caption | None = Field(
        default=None, description="`{{column}}` is replaced by each recipient's value."
    )
    template: Template | None = Field(
        default=None, description="In place of `message`. Its values may have `{{column}}`."
    )
    kind: Kind = "marketing"
    country: Label | None = Field(default=None, description="Overrides the tenant's country.")
    number_column: Name | None = None
    reference_column: Name | None = Field(
        default=None, description="The column that has each row's `reference`."
    )
    encoding: Name | None = Field(
        default=None, description="Of a CSV file, such as `windows-1252`. Detected by default."
    )
    media: Source | None = None
    media_type: MediaType | None = None
    mime_type: Name | None = None
    file_name: Name | None = None
    dry_run: StrictBool = False

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.media is not None and self.media_type is None:
            raise PydanticCustomError("required", "is required with media", {"field": "media_type"})
        if self.template is not None:
            if self.message or self.media is not None:
                context = {"field": "message" if self.message else "media"}
                raise PydanticCustomError("conflictingValues", "give it or template", context)
        elif self.message is None:
            raise PydanticCustomError("required", "give it or template", {"field": "message"})
        elif self.media is None and not self.message.strip():
            raise PydanticCustomError("blank", "must not be blank", {"field": "message"})
        if self.reference is not None and self.reference_column is not None:
            context = {"field": "reference_column"}
            raise PydanticCustomError("conflictingValues", "give it or reference", context)
        return self


class CampaignInput(CampaignOptions):
    recipients: list[dict[str, Any]] = Field(
        min_length=1, fail_fast=True, examples=[[{"number": "+55 11 99999-0000", "order": "1042"}]]
    )


class RejectedRow(Snake):
    row: int
    number: str
    reason: RejectedReason
    detail: str
    cause: RejectedCause | None = Field(default=None, description="Where `reason` has several.")
    params: Params = Field(default_factory=dict, description="The names and figures in `detail`.")


class ListWarning(Snake):
    """Something about accepted rows that their author may not have meant."""

    code: WarningCode
    count: int
    rows: list[int] = Field(description="The first 100.")


class Sample(Snake):
    row: int
    number: str
    message: str


class CampaignReport(Snake):
    id: str | None = Field(description="Null for a dry run, and when no row was accepted.")
    accepted: int
    rejected: list[RejectedRow]
    # An answer kept under an idempotency key may be older than the fields that have defaults.
    warnings: list[ListWarning] = Field(default_factory=list)
    samples: list[Sample]
    encoding: str | None = Field(default=None, description="What a CSV file was read in.")
    expected_start: datetime | None = None
    expected_finish: datetime | None
    dry_run: bool


class CampaignRecord(JobCounts):
    id: str
    account_id: str
    name: str
    message: str
    template: Template | None = None
    kind: Kind
    status: Literal["scheduled", "running", "paused", "cancelled", "finished"]
    pause_reason: CampaignPauseReason | None = Field(
        default=None, description="Where recado, and no person, has paused it."
    )
    accepted: int
    rejected: int
    rejected_by_reason: dict[RejectedReason, int] = Field(
        default_factory=dict, description="Empty for a campaign from release 0.1.0."
    )
    delivered: int
    read: int
    replied: int
    unconfirmed: int
    blocked_by: Block | None
    expected_finish: datetime | None
    send_at: datetime
    expires_at: datetime | None = Field(
        default=None, description="When its next waiting row expires; null once none waits."
    )
    created_at: datetime


class RetryInput(Request):
    include_unconfirmed: StrictBool = False


class CampaignRetried(CampaignRecord):
    retried: int
