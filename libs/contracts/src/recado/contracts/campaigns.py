"""Campaigns: one text for a list of recipients."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from .fields import Caption, Label, Name, Request, Snake, check_not_both
from .lists import RejectedCause, RejectedReason, WarningCode
from .queue import JobCounts, JobOptions, WithMedia
from .reasons import Params
from .sequences import Delay
from .templates import Template
from .words import Block, CampaignPauseReason, Kind


class CampaignOptions(WithMedia, JobOptions):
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
    send_at_column: Name | None = Field(
        default=None, description="The column that has each row's time, or two, as `Date, Time`."
    )
    send_before_seconds: Delay | None = Field(
        default=None, description="Each row is sent this long before its time, and not after it."
    )
    allow_repeats: StrictBool = Field(
        default=False, description="Also sends a text that a contact has from an earlier campaign."
    )
    dry_run: StrictBool = False

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.template is not None:
            if self.message or self.has_media:
                context = {"field": "message" if self.message else "media"}
                raise PydanticCustomError("conflictingValues", "give it or template", context)
        elif self.message is None:
            raise PydanticCustomError("required", "give it or template", {"field": "message"})
        elif not self.has_media and not self.message.strip():
            raise PydanticCustomError("blank", "must not be blank", {"field": "message"})
        check_not_both(self, "reference_column", "reference")
        check_not_both(self, "send_at_column", "send_at")
        if self.send_before_seconds is not None and self.send_at_column is None:
            context = {"field": "send_before_seconds", "needs": "send_at_column"}
            raise PydanticCustomError("needsField", "goes with send_at_column", context)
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
    paused_until: datetime | None = None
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
