"""How a host hears events over HTTP: the feed that it polls, and endpoints that recado calls."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, StrictStr, WithJsonSchema
from pydantic_core import PydanticCustomError

from .answers import Results
from .events import EVENTS, Envelope
from .fields import Request, Snake
from .words import EndpointOffReason


def _event_type(name: str) -> str:
    if name not in EVENTS:
        raise PydanticCustomError("notAChoice", "must be a type of event, such as MessageSent")
    return name


EventType = Annotated[
    StrictStr,
    AfterValidator(_event_type),
    WithJsonSchema({"type": "string", "enum": sorted(EVENTS)}),
]
_Types = Annotated[list[EventType], Field(min_length=1, max_length=200)]
_Url = Annotated[StrictStr, Field(min_length=1, max_length=2048)]


class CloudEvent(Envelope[dict[str, Any]]):
    """`asyncapi.json` has the `data` of each type."""


class FeedMeta(Snake):
    next: str = Field(description="Pass it as `after`, also when the page is empty.")
    more: bool = Field(description="More events may be there already.")


class FeedPage(Results[CloudEvent]):
    meta: FeedMeta


class EndpointInput(Request):
    url: _Url
    events: _Types | None = Field(default=None, description="The types that it gets. Null: all.")


class EndpointChanges(Request):
    """Only the fields that are present change."""

    url: _Url | None = None
    events: _Types | None = Field(default=None, description="An explicit null means all types.")
    enabled: StrictBool | None = None


class EndpointRecord(Snake):
    id: str
    url: str
    events: list[str] | None
    enabled: bool
    disabled_reason: EndpointOffReason | None
    created_by: str
    created_at: datetime


class EndpointWithSecret(EndpointRecord):
    secret: str = Field(description="It is shown only this once.")


class SampleSent(Snake):
    event_id: str = Field(description="The sample event, which is delivered in its turn.")


class Delivery(Snake):
    """One attempt."""

    event_id: str
    event_type: str
    attempt: int
    time: datetime
    succeeded: bool
    status: int | None = Field(description="The answer's HTTP status. Null without an answer.")
    error: str | None = Field(description="Why there was no answer.")
    duration_ms: int
    next_attempt_at: datetime | None
