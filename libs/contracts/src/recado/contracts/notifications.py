"""The bell."""

from datetime import datetime

from .answers import PageMeta, Results
from .fields import Snake
from .words import NotificationType


class Notification(Snake):
    id: str
    type: NotificationType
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
