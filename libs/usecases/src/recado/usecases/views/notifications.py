"""The words of the bell."""

from datetime import datetime

from msgspec.structs import asdict

from recado.contracts.notifications import Notification
from recado.contracts.words import NotificationType
from recado.domain.gateway import WHY_NOT_CONNECTED
from recado.domain.notifications import Notice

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
        "Have an admin see that the gateway keeps its history and that recado can read it. "
        "Once it is turned on, they leave after the account's next message.",
    ),
    "scheduled_message_failed": (
        "A scheduled message failed or is unconfirmed",
        "recado will not send it again by itself. Open its ticket to see why, and to retry it.",
    ),
}


def notification_record(notice: Notice, read_at: datetime | None) -> Notification:
    title, message = _WORDS[notice.type]
    if notice.cause is not None and notice.cause != notice.type:
        title = WHY_NOT_CONNECTED[notice.cause].removesuffix(".")
        message = "The queue is paused and nothing is lost. It resumes once that is mended."
    return Notification(
        id=notice.id,
        type=notice.type,
        cause=notice.cause,
        title=title,
        message=message,
        account_id=notice.account_id,
        **(asdict(notice.failure) if notice.failure else {}),
        read_at=read_at,
        created_at=notice.created_at,
    )
