"""What every decision may depend on, besides the thing that it is about."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from recado.domain.messages.bulk_cancels import BulkCancels
from recado.domain.policy import SendPolicy
from recado.domain.tenants.settings import TenantSettings


class Cause(Struct, frozen=True, gc=False):
    """What is known of the request or command that is being applied."""

    traceparent: str | None = None
    command_id: str | None = None
    published_at: datetime | None = None
    # For a command with others behind it, these are its partition and that partition's end.
    backlog_source: str | None = None
    backlog_end: int | None = None


NO_CAUSE = Cause()


class Context(Struct, frozen=True):
    now: datetime
    settings: TenantSettings
    policy: SendPolicy
    new_id: Callable[[], str]
    next_arrival: Callable[[], int]
    bulk_cancels: BulkCancels = ()
    cause: Cause = NO_CAUSE

    @property
    def asked_at(self) -> datetime:
        """A command that is read late is judged by when it was published."""
        return min(self.cause.published_at or self.now, self.now)

    @property
    def zone(self) -> str:
        return self.settings.timezone or "UTC"
