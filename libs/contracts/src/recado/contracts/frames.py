"""The socket's frames. The server sends `{"event", "seq", "data"}`."""

from typing import Annotated

from pydantic import BaseModel, Field, StrictInt, StrictStr

from .errors import ErrorCode
from .fields import Camel, Snake
from .notifications import Notification
from .reasons import Params, Reason
from .scheduled import ScheduledMessage
from .words import CancelReason, FailureCode, JobStatus, MessageErrorCode

CLOSE_UNAUTHORIZED = 4401
CLOSE_TOO_MANY = 4429
CLOSE_TRY_AGAIN = 1013


class Hello(Snake):
    """The client's first frame. A later one, with a new token, extends the session."""

    token: StrictStr
    after: Annotated[StrictInt, Field(ge=0, lt=2**63)] | None = None


class ScheduledItem(Camel):
    item: ScheduledMessage


class ScheduledRef(Camel):
    id: str
    ticket_id: str


class ScheduledSent(ScheduledRef):
    message_id: str


class ScheduledCancelled(ScheduledRef):
    reason: CancelReason


class ScheduledFailed(ScheduledRef):
    error: str
    error_code: FailureCode | None = None
    unconfirmed: bool


class JobUpdated(Snake):
    id: str
    account_id: str
    status: JobStatus
    error_message: str | None
    error_code: MessageErrorCode | None = None


class QueueNews(Snake):
    account_id: str
    reason: str


class NotificationItem(Snake):
    item: Notification


class CommandRefusal(Camel):
    command_id: str
    id: str | None
    message: ErrorCode
    detail: str
    reason: Reason | None = None
    params: Params | None = None


FRAMES: dict[str, type[BaseModel]] = {
    "scheduled_message_created": ScheduledItem,
    "scheduled_message_updated": ScheduledItem,
    "scheduled_message_sent": ScheduledSent,
    "scheduled_message_cancelled": ScheduledCancelled,
    "scheduled_message_failed": ScheduledFailed,
    "whatsapp_job_updated": JobUpdated,
    "whatsapp_queue_paused": QueueNews,
    "whatsapp_queue_resumed": QueueNews,
    "whatsapp_queue_changed": QueueNews,
    "notification": NotificationItem,
    "notification_renewed": NotificationItem,
    "command_rejected": CommandRefusal,
}


def room_key(tenant: str, user: str) -> bytes:
    """The key of a room's records on the events topic."""
    return f"{tenant}:user:{user}".encode()


def tenants_of_key(key: bytes) -> list[str]:
    """Whose room a key may be. There are several only where an id has the separator in it."""
    parts = key.decode(errors="replace").split(":user:")
    return [":user:".join(parts[:count]) for count in range(1, len(parts))]
