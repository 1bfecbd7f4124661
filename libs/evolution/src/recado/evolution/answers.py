"""What the gateway's answers mean.

Errors are worded here and never copied from an answer, which can echo a number, a text or a URL.
For the same reason an answer's text is matched from its start: a database error that quotes a
message saying "Connection Closed" comes after the send, and must not pass for "not sent".
"""

import re
from typing import Any

import msgspec

from recado.domain.gateway import (
    Accepted,
    Connection,
    Offline,
    Outcome,
    Refused,
    TryLater,
    Unknown,
)
from recado.evolution import shapes
from recado.evolution.shapes import dig

_NO_SOCKET = re.compile(
    r"(Error: )?Connection Closed"
    r"|(TypeError: )?Cannot read properties of (undefined|null) \(reading '(onWhatsApp|sendMessage"
    r"|presenceSubscribe|waUploadToServer|textMessage|mediaMessage|audioWhatsapp)'\)"
)
_BAD_MEDIA = ("Owned media must be a url", "For base64 the file name must be informed")


class _State(msgspec.Struct, gc=False):
    state: str | None = None


class _StateAnswer(msgspec.Struct, gc=False):
    instance: _State


_decode_state = msgspec.json.Decoder(_StateAnswer).decode


def read_connection(status: int, body: bytes) -> Connection:
    if status == 404:
        return "closed"
    if status != 200:
        return "unreachable"
    try:
        return "open" if _decode_state(body).instance.state == "open" else "closed"
    except (ValueError, RecursionError):  # Something else answers at the gateway's address.
        return "unreachable"


def read_send(status: int, body: bytes, *, to_group: bool) -> Outcome:
    try:
        answer = shapes.parse(body)
    except ValueError:
        answer = None
    if not 200 <= status < 300:
        return _read_failure(status, answer, to_group)
    if gateway_id := shapes.identifier(dig(answer, "key", "id")):
        return Accepted(gateway_id)
    return Unknown("The gateway reported success but gave no message id.")


def _read_failure(status: int, answer: Any, to_group: bool) -> Outcome:
    message = dig(answer, "response", "message")
    detail = message[0] if isinstance(message, list) and message else message
    text = detail if isinstance(detail, str) else ""
    match status:
        case 400 if dig(detail, "exists") is False:
            return Refused("The number is not on WhatsApp.", not_on_whatsapp=True)
        case 400 | 500 if _NO_SOCKET.fullmatch(text):
            return Offline("closed", "The phone is not connected to WhatsApp.")
        case 401 | 403:
            return Offline("unreachable", f"The gateway refuses recado's key (HTTP {status}).")
        case 404 if text.endswith("instance does not exist"):
            return Offline("closed", "The gateway has no instance of this account's name.")
        case 404:
            return Offline("unreachable", "No gateway answers at the configured address (404).")
        case 503 if dig(answer, "code") == "LICENSE_REQUIRED":
            return Offline("unreachable", "The gateway's licence is not activated.")
        case 400 if isinstance(detail, list):
            return Refused("The gateway refused the message as malformed.")
        case 400 if text == "Text is required":
            return Refused("The gateway refused the message because its text is blank.")
        case 400 if text.startswith(_BAD_MEDIA):
            return Refused("The gateway refused the media: it is not a file or a URL it accepts.")
        case 413:
            return Refused("The message is too large for the gateway.")
        case 429:
            return TryLater("The gateway is taking too many requests.")
        case 400 if to_group and text == "[object Object]":
            return TryLater("The gateway could not find the group.")
        case 500 if message is not None and dig(answer, "status") == 500:
            return TryLater("The gateway could not check the number or prepare the media.")
        case 400 if text == "Error: Timed Out":
            return Unknown("The gateway timed out while writing to WhatsApp.")
        case _:
            return Unknown(f"The gateway failed (HTTP {status}), perhaps after sending.")
