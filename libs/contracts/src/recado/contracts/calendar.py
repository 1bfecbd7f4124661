"""Rules that follow the wall clock of the tenant's zone."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, model_validator
from pydantic_core import PydanticCustomError

from .fields import Request, Time

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
Period = Literal["day", "week", "month", "year"]
ClockTime = Annotated[str, Field(pattern=r"^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$")]
ENDS_SERIES = "Ends the message's series, even if this occurrence has already left."


def _a_date_alone(value: object) -> object:
    """pydantic would also take a number for a Unix time, and midnight of any zone for its day."""
    if type(value) is date or (isinstance(value, str) and re.fullmatch(r"[0-9]{4}-..-..", value)):
        return value
    raise PydanticCustomError("wrongFormat", "must be a date such as 2030-12-25")


Day = Annotated[date, BeforeValidator(_a_date_alone)]


class SendWindow(BaseModel):
    """Opens at `from` on each of `days`. A `to` that is not later is on the next day."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_by_name=True, serialize_by_alias=True
    )

    days: Annotated[tuple[Weekday, ...], Field(min_length=1, max_length=7)] = WEEKDAYS
    opens: ClockTime = Field(alias="from")
    closes: ClockTime = Field(alias="to")


class Recurrence(Request):
    """Repeats a message's first time. `count` includes the first."""

    every: Period
    interval: Annotated[StrictInt, Field(ge=1, le=1000)] = 1
    weekdays: Annotated[tuple[Weekday, ...], Field(min_length=1, max_length=7)] | None = None
    until: Time | None = None
    count: Annotated[StrictInt, Field(ge=1, le=1_000_000)] | None = None

    @model_validator(mode="after")
    def _weekdays_need_weeks(self) -> Self:
        if self.weekdays and self.every != "week":
            raise PydanticCustomError(
                "needsField", "goes with every: week", {"field": "weekdays", "needs": "every"}
            )
        return self
