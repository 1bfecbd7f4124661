"""What each of a webhook's updates means. One that means nothing to recado gives None."""

import re
from datetime import UTC, datetime
from typing import Any

from recado.contracts.limits import TEXT_CHARACTERS
from recado.contracts.words import IncomingType
from recado.domain.contacts.numbers import PHONE_SUFFIX, USER_ID, USER_SUFFIX
from recado.domain.gateway import Inbound, MarketingChoice, Receipt, ReceiptStatus, TemplateStopped
from recado.gateways.cloud import errors
from recado.gateways.cloud.answers import message_id
from recado.gateways.loose_json import clean, dig, identifier, items, moment

_PHONE = re.compile(r"\+?([1-9][0-9]{5,14})")
_LONGEST_TEMPLATE_NAME = 512
# These kinds count as replies. Reactions, edits and notices of a new number come as messages too.
_INCOMING_TYPES: dict[str, IncomingType] = {
    "text": "text",
    "button": "button",
    "interactive": "button",
    "image": "image",
    "video": "video",
    "document": "document",
    "audio": "audio",
    "sticker": "sticker",
    "location": "location",
    "contacts": "contact",
    "order": "other",
    "unsupported": "other",
}
# Where each kind of message has its words, or the label that the contact chose.
_WORDS = (("body",), ("caption",), ("text",), ("button_reply", "title"), ("list_reply", "title"))
_RECEIPTS: dict[str, ReceiptStatus] = {
    "sent": "sent",
    "delivered": "delivered",
    "read": "read",
    "played": "read",
    "failed": "error",
}
# A template that is only `FLAGGED` or `LOCKED` can still be sent.
_STOPS = ("PAUSED", "DISABLED", "REJECTED", "PENDING_DELETION", "DELETED", "ARCHIVED")


def inbound(message: Any) -> Inbound | None:
    gateway_id, kind = message_id(dig(message, "id")), clean(dig(message, "type"))
    phone, user = _phone(dig(message, "from")), _user(dig(message, "from_user_id"))
    is_reply = kind in _INCOMING_TYPES and not dig(message, "group_id")
    if not (is_reply and gateway_id and (phone or user)):
        return None
    words = (clean(dig(message, kind, *path)) for path in _WORDS)
    return Inbound(
        gateway_id,
        phone,
        user,
        text=next(filter(None, words), "")[:TEXT_CHARACTERS],
        at=_time(dig(message, "timestamp")),
        quoted_id=message_id(dig(message, "context", "id")),
        type=_INCOMING_TYPES[kind],
    )


def receipt(update: Any) -> Receipt | None:
    gateway_id, status = message_id(dig(update, "id")), _RECEIPTS.get(clean(dig(update, "status")))
    if not (gateway_id and status):
        return None
    codes = map(errors.code_of, items(dig(update, "errors")))
    code = next((it for it in codes if it is not None), None)
    return Receipt(
        gateway_id,
        status,
        lid=_user(dig(update, "recipient_user_id")),
        phone=_phone(dig(update, "recipient_id")),
        claim_id=identifier(dig(update, "biz_opaque_callback_data")),
        failure=errors.meaning_of(code) if status == "error" and code is not None else None,
    )


def marketing_choice(preference: Any) -> MarketingChoice | None:
    phone, user = _phone(dig(preference, "wa_id")), _user(dig(preference, "user_id"))
    choice = dig(preference, "value")
    is_choice = dig(preference, "category") == "marketing_messages" and choice in ("stop", "resume")
    if not (is_choice and (phone or user)):
        return None
    return MarketingChoice(phone, user, choice == "stop", _time(dig(preference, "timestamp")))


def template_stopped(update: Any, time: Any) -> TemplateStopped | None:
    name = identifier(dig(update, "message_template_name"), _LONGEST_TEMPLATE_NAME)
    language = identifier(dig(update, "message_template_language"))
    if not (name and language and dig(update, "event") in _STOPS):
        return None
    return TemplateStopped(name, language, _time(time))


def _phone(value: Any) -> str | None:
    found = _PHONE.fullmatch(value) if isinstance(value, str) else None
    return found[1] + PHONE_SUFFIX if found else None


def _user(value: Any) -> str | None:
    return value + USER_SUFFIX if isinstance(value, str) and USER_ID.fullmatch(value) else None


def _time(seconds: Any) -> datetime:
    """An update with an unreadable time still counts, since it may be an opt-out."""
    return moment(seconds) or datetime.now(UTC).replace(microsecond=0)
