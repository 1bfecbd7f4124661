"""Rules that follow the wall clock of the tenant's zone."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator
from pydantic_core import PydanticCustomError

from .fields import Request, Time

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
Period = Literal["day", "week", "month", "year"]
ClockTime = Annotated[str, Field(pattern=r"^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$")]
ENDS_SERIES = "Ends the message's series, even if this occurrence has already left."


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
