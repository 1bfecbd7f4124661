"""A notification as its user reads it."""

from datetime import datetime

from msgspec.structs import asdict

from recado.contracts import notifications as public
from recado.contracts.words import NotificationType
from recado.domain.accounts.notifications import Notification
from recado.domain.gateway import WHY_NOT_CONNECTED

_WORDS: dict[NotificationType, tuple[str, str]] = {
    "whatsapp_disconnected": (
        "WhatsApp is disconnected",
        "Nothing can leave until the phone is back.",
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
    "unsupported_instance": (
        "The account's instance is not supported",
        "Its messages would read as sent when they were not, so the queue is paused. "
        "Have the account bound to a WHATSAPP-BAILEYS instance.",
    ),
    "replies_unheard": (
        "Replies cannot be heard",
        "Marketing and follow-ups wait for as long as a STOP or a reply would go unheard. "
        "Have an admin see that recado can read the gateway's history, or gets its webhook. "
        "Once that is mended, they leave after the account's next message.",
    ),
    "scheduled_message_failed": (
        "A scheduled message failed or is unconfirmed",
        "recado will not send it again by itself. Open its ticket to see why, and to retry it.",
    ),
    "message_cancelled": (
        "A supervisor cancelled your message",
        "It will not be sent. If it was part of a series, that has ended too.",
    ),
    "campaign_cancelled": (
        "A supervisor cancelled your campaign",
        "The rows that were still waiting will not be sent.",
    ),
    "campaign_paused": (
        "Your campaign is paused",
        "WhatsApp no longer sends its template. Resume it once the template is approved again.",
    ),
    "webhook_endpoint_off": (
        "A webhook endpoint was turned off",
        "It answered 410, or kept failing. Mend it and turn it on, and it gets what it has missed.",
    ),
}


def notification_record(
    notification: Notification, read_at: datetime | None
) -> public.Notification:
    title, message = _WORDS[notification.type]
    if notification.cause is not None and notification.cause != notification.type:
        title = WHY_NOT_CONNECTED[notification.cause].removesuffix(".")
        message = "The queue is paused and nothing is lost. It resumes once that is mended."
    about = notification.failure or notification.about
    return public.Notification(
        id=notification.id,
        type=notification.type,
        cause=notification.cause,
        title=title,
        message=message,
        account_id=notification.account_id,
        **(asdict(about) if about else {}),
        read_at=read_at,
        created_at=notification.created_at,
    )
