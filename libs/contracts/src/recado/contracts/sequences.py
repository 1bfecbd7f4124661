"""Sequences: messages that are timed by the sending of an earlier one."""

from typing import Annotated

from pydantic import Field, PlainSerializer

from .fields import Id, Request, whole_if_it_is
from .limits import DELAY_SECONDS

AFTER = "In place of a time."
Delay = Annotated[
    float,
    Field(ge=0, le=DELAY_SECONDS, strict=True, allow_inf_nan=False),
    PlainSerializer(whole_if_it_is),
]


class After(Request):
    """It is due `seconds` after the caller's job or scheduled message `id` was sent."""

    id: Id
    seconds: Delay
