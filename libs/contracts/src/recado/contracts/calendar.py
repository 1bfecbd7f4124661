"""Rules that follow the wall clock of the tenant's zone."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
Period = Literal["day", "week", "month", "year"]
ClockTime = Annotated[str, Field(pattern=r"^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$")]


class SendWindow(BaseModel):
    """Opens at `from` on each of `days`. A `to` that is not later is on the next day."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    days: Annotated[tuple[Weekday, ...], Field(min_length=1, max_length=7)] = WEEKDAYS
    opens: ClockTime = Field(alias="from")
    closes: ClockTime = Field(alias="to")
