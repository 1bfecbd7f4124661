"""Notifications: stored notices that a user should read."""

from datetime import datetime

from pydantic import Field

from .answers import PageMeta, Results
from .fields import Snake
from .words import ConnectionCause, FailureCode, NotificationType


class Notification(Snake):
    id: str
    type: NotificationType
    cause: ConnectionCause | None = None
    title: str
    message: str
    account_id: str | None = Field(description="Null where it is about no account's message.")
    message_id: str | None = Field(default=None, description="What failed or was cancelled.")
    campaign_id: str | None = None
    endpoint_id: str | None = None
    cancelled_by: str | None = None
    ticket_id: str | None = None
    error_code: FailureCode | None = None
    read_at: datetime | None
    created_at: datetime


class NotificationMeta(PageMeta):
    unread: int


class NotificationPage(Results[Notification]):
    meta: NotificationMeta


class MarkedRead(Snake):
    read: int
