"""The words of the bell."""

from datetime import datetime

from recado.contracts.notifications import Notification
from recado.contracts.words import NotificationType
from recado.domain.notifications import Notice

_WORDS: dict[NotificationType, tuple[str, str]] = {
    "whatsapp_disconnected": (
        "WhatsApp is disconnected",
        "The queue is paused and nothing is lost. It resumes when the phone is back.",
    ),
    "whatsapp_reconnected": (
        "WhatsApp is connected again",
        "Unless something else holds the queue, waiting messages leave at the account's pace.",
    ),
    "whatsapp_failing": (
        "Sends keep failing",
        "Five sends in a row failed, so the queue is paused. Check the phone, then resume it.",
    ),
    "gateway_unreachable": (
        "The WhatsApp gateway cannot be reached",
        "The queue is paused and nothing is lost. It resumes when the gateway is back.",
    ),
}


def notification_record(notice: Notice, read_at: datetime | None) -> Notification:
    title, message = _WORDS[notice.type]
    return Notification(
        id=notice.id,
        type=notice.type,
        title=title,
        message=message,
        account_id=notice.account_id,
        read_at=read_at,
        created_at=notice.created_at,
    )
