"""The bell."""

from datetime import datetime

from .answers import PageMeta, Results
from .fields import Snake
from .words import ConnectionCause, NotificationType


class Notification(Snake):
    id: str
    type: NotificationType
    cause: ConnectionCause | None = None
    title: str
    message: str
    account_id: str
    read_at: datetime | None
    created_at: datetime


class NotificationMeta(PageMeta):
    unread: int


class NotificationPage(Results[Notification]):
    meta: NotificationMeta


class MarkedRead(Snake):
    read: int
