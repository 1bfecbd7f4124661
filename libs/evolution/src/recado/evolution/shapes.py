"""Reads the gateway's loosely shaped JSON. A value of the wrong shape counts as absent."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from recado.domain.gateway import Form, ReceiptStatus, Sighting

MAX_ID_LENGTH = 128

# Not msgspec: it refuses the halved emoji that JavaScript writes as a lone surrogate.
# Floats, because int() refuses a very long number.
_decode = json.JSONDecoder(parse_int=float).decode
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_JID = re.compile(r"([0-9][0-9-]{0,63})(?::[0-9]{1,5})?(@s\.whatsapp\.net|@lid|@g\.us)")
_LAST_SECOND = 2**33
_MEDIA_FORMS: dict[str, Form] = {
    "imageMessage": "image",
    "videoMessage": "video",
    "documentMessage": "document",
    "audioMessage": "audio",
}
_WRAPPERS = (
    "ephemeralMessage",
    "viewOnceMessage",
    "viewOnceMessageV2",
    "documentWithCaptionMessage",
)
# Strongest first: a message that was delivered was not refused after all.
_RECEIPTS: dict[str, ReceiptStatus] = {
    "PLAYED": "read",
    "READ": "read",
    "DELIVERY_ACK": "delivered",
    "ERROR": "error",
}


def parse(body: bytes) -> Any:
    """Raises ValueError unless `body` is JSON."""
    try:
        return _decode(body.decode(errors="replace"))
    except RecursionError:
        raise ValueError("The JSON is nested too deeply.") from None


def dig(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def identifier(value: Any, max_length: int = MAX_ID_LENGTH) -> str | None:
    """Never trimmed or cleaned, since that could turn it into another's id."""
    if isinstance(value, str) and 0 < len(value) <= max_length and not _UNSTORABLE.search(value):
        return value
    return None


def jid(value: Any) -> str | None:
    """The address of a person or a group, without its device suffix."""
    found = _JID.fullmatch(value) if isinstance(value, str) else None
    return found[1] + found[2] if found else None


def chat_addresses(key: Any) -> tuple[str, ...]:
    found = (jid(dig(key, name)) for name in ("remoteJid", "remoteJidAlt"))
    return tuple(dict.fromkeys(filter(None, found)))


def moment(seconds: Any) -> datetime | None:
    if isinstance(seconds, dict):  # A protobuf Long that was serialised as it stood.
        seconds = seconds.get("low")
    try:
        whole = int(seconds)
    except (TypeError, ValueError, OverflowError):
        return None
    return datetime.fromtimestamp(whole, UTC) if 0 < whole < _LAST_SECOND else None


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
            return form, _clean(message[name].get("caption"))
    text = message.get("conversation") or dig(message, "extendedTextMessage", "text")
    return ("text", _clean(text)) if isinstance(text, str) else (None, "")


def sighting(record: Any) -> Sighting | None:
    """An outgoing message, from a history row or a `send.message` event."""
    key = dig(record, "key")
    gateway_id = identifier(dig(key, "id"))
    addresses = chat_addresses(key)
    form, text = form_and_text(content(record))
    at = moment(dig(record, "messageTimestamp"))
    if not (dig(key, "fromMe") is True and gateway_id and addresses and form and at):
        return None
    statuses = (dig(update, "status") for update in items(dig(record, "MessageUpdate")))
    return Sighting(gateway_id, addresses, form, text, at, receipt_status(*statuses))


def _clean(text: Any) -> str:
    return _UNSTORABLE.sub("", text) if isinstance(text, str) else ""
