"""Reads the messages that the gateway stores and reports."""

import base64
import re
from datetime import UTC, datetime
from typing import Any, Literal

from recado.contracts.limits import TEXT_CHARACTERS
from recado.contracts.words import IncomingType
from recado.domain.contacts.numbers import GROUP_SUFFIX, PHONE_SUFFIX
from recado.domain.gateway import Form, GatewayRecord, Inbound, ReceiptStatus, ending
from recado.gateways.loose_json import clean, dig, identifier, items, moment, whole_number

_JID = re.compile(r"([0-9][0-9-]{0,63})(?::[0-9]{1,5})?(@s\.whatsapp\.net|@lid|@g\.us)")
_MEDIA_FORMS: dict[str, Literal["image", "video", "document", "audio"]] = {
    "imageMessage": "image",
    "videoMessage": "video",
    "documentMessage": "document",
    "audioMessage": "audio",
}
_WRAPPERS = (
    "ephemeralMessage",
    "viewOnceMessage",
    "viewOnceMessageV2",
    "viewOnceMessageV2Extension",
    "documentWithCaptionMessage",
)
# The gateway converts pictures and voice notes, so only these keep their digest.
_SENT_UNCHANGED = ("documentMessage", "videoMessage")
# Where each kind of tap on a button or a list has the label that the contact chose.
_LABELS = (
    ("buttonsResponseMessage", "selectedDisplayText"),
    ("templateButtonReplyMessage", "selectedDisplayText"),
    ("listResponseMessage", "title"),
    ("interactiveResponseMessage", "body", "text"),
)
_INCOMING_TYPES: dict[str, IncomingType] = {
    **dict.fromkeys(("conversation", "extendedTextMessage"), "text"),
    **dict.fromkeys((path[0] for path in _LABELS), "button"),
    **_MEDIA_FORMS,
    "ptvMessage": "video",
    **dict.fromkeys(("stickerMessage", "lottieStickerMessage"), "sticker"),
    **dict.fromkeys(("locationMessage", "liveLocationMessage"), "location"),
    **dict.fromkeys(("contactMessage", "contactsArrayMessage"), "contact"),
}
# These kinds count as replies. Edits, pins, reactions, votes and the like come as messages too,
# and new kinds of those keep appearing, so any kind that is not listed is ignored.
_SAYS_SOMETHING = re.compile(
    r"conversation|(extendedText|image|video|ptv|audio|document|album|sticker|lottieSticker"
    r"|stickerPack|contact|contactsArray|location|liveLocation|pollCreation|event|groupInvite|order"
    r"|product|sendPayment|requestPayment|buttons|list|template|interactive|buttonsResponse"
    r"|listResponse|templateButtonReply|interactiveResponse)Message(V[0-9])?"
)
# An Ogg file with headers and no sound is 121 bytes long.
_EMPTY_RECORDING_BYTES = 200
# The first match wins, so a delivered message does not count as refused.
_RECEIPTS: dict[str, ReceiptStatus] = {
    "PLAYED": "read",
    "READ": "read",
    "DELIVERY_ACK": "delivered",
    "ERROR": "error",
}


def jid(value: Any) -> str | None:
    """The address of a person or a group, without its device suffix."""
    found = _JID.fullmatch(value) if isinstance(value, str) else None
    return found[1] + found[2] if found else None


def chat_addresses(key: Any) -> tuple[str, ...]:
    found = (jid(dig(key, name)) for name in ("remoteJid", "remoteJidAlt"))
    return tuple(dict.fromkeys(filter(None, found)))


def _digest(value: Any) -> str | None:
    """A history row has it as base64, and an event as an object with a key for each byte."""
    try:
        if isinstance(value, str):
            digest = base64.b64decode(value)
        else:
            digest = bytes(int(value[str(n)]) for n in range(len(value)))
    except (TypeError, ValueError, KeyError, OverflowError):
        return None
    return digest.hex() if len(digest) == 32 else None


def is_empty_recording(record: Any) -> bool:
    size = whole_number(dig(record, "message", "audioMessage", "fileLength"))
    seconds = dig(record, "message", "audioMessage", "seconds")
    return size is not None and size < _EMPTY_RECORDING_BYTES and not seconds


def receipt_status(*statuses: Any) -> ReceiptStatus | None:
    return next((ours for theirs, ours in _RECEIPTS.items() if theirs in statuses), None)


def content(record: Any) -> dict[str, Any]:
    message = dig(record, "message")
    for wrapper in _WRAPPERS:
        message = dig(message, wrapper, "message") or message
    return message if isinstance(message, dict) else {}


def form_and_text(message: dict[str, Any]) -> tuple[Form | None, str]:
    """The form is None for what recado cannot send, such as a sticker or a location."""
    for name, form in _MEDIA_FORMS.items():
        if isinstance(message.get(name), dict):
            return form, clean(message[name].get("caption"))
    text = message.get("conversation") or dig(message, "extendedTextMessage", "text")
    return ("text", clean(text)) if isinstance(text, str) else (None, "")


def gateway_record(record: Any) -> GatewayRecord | None:
    """An outgoing message, from a history row or a `send.message` event."""
    key = dig(record, "key")
    gateway_id = identifier(dig(key, "id"))
    addresses = chat_addresses(key)
    message = content(record)
    form, text = form_and_text(message)
    at = moment(dig(record, "messageTimestamp"))
    if not (dig(key, "fromMe") is True and gateway_id and addresses and form and at):
        return None
    statuses = (dig(update, "status") for update in items(dig(record, "MessageUpdate")))
    file = message.get(f"{form}Message") if f"{form}Message" in _SENT_UNCHANGED else None
    name, digest = clean(dig(file, "fileName")) or None, _digest(dig(file, "fileSha256"))
    return GatewayRecord(
        gateway_id, addresses, form, text, at, receipt_status(*statuses), name, digest
    )


def inbound(record: Any) -> Inbound | None:
    """What a contact wrote in a private chat, from a history row or a `messages.upsert` event."""
    key = dig(record, "key")
    gateway_id = identifier(dig(key, "id"))
    chat = jid(dig(key, "remoteJid"))
    if not gateway_id or not chat or chat.endswith(GROUP_SUFFIX) or dig(key, "fromMe"):
        return None
    message = content(record)
    kind = next(filter(_SAYS_SOMETHING.fullmatch, message), None)
    if kind is None:
        return None
    addresses = (*chat_addresses(key), jid(dig(key, "senderPn")) or "")
    labels = (clean(dig(message, *path)) for path in _LABELS)
    context = dig(record, "contextInfo") or dig(message, kind, "contextInfo")
    return Inbound(
        gateway_id,
        phone=ending(PHONE_SUFFIX, addresses),
        lid=ending("@lid", addresses),
        text=(form_and_text(message)[1] or next(filter(None, labels), ""))[:TEXT_CHARACTERS],
        # A reply with an unreadable time is still a reply, and may be an opt-out.
        at=moment(dig(record, "messageTimestamp")) or datetime.now(UTC).replace(microsecond=0),
        quoted_id=identifier(dig(context, "stanzaId")),
        type=_INCOMING_TYPES.get(kind, "other"),
    )
