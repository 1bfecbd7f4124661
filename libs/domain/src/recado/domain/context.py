"""What every decision may depend on, besides the thing that it is about."""

from datetime import datetime

from msgspec import Struct


class Cause(Struct, frozen=True, gc=False):
    """What is known of the request or command that is being applied."""

    traceparent: str | None = None
    command_id: str | None = None
    published_at: datetime | None = None
    backlog_source: str | None = None
    backlog_end: int | None = None


NO_CAUSE = Cause()
