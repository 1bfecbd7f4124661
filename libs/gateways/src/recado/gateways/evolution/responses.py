"""What the gateway's answers mean.

Errors are worded here and never copied from an answer, which can echo a number, a text or a URL.
For the same reason an answer's text is matched from its start: a database error that quotes a
message saying "Connection Closed" comes after the send, and must not pass for "not sent".
"""

import re
from typing import Any

import msgspec

from recado.contracts.words import ConnectionCause
from recado.domain.gateway import (
    Accepted,
    Offline,
    Outcome,
    Refused,
    SeenConnection,
    TryLater,
    Unknown,
)
from recado.gateways import loose_json
from recado.gateways.evolution import shapes
from recado.gateways.loose_json import dig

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


def read_connection(status: int, body: bytes) -> SeenConnection:
    if status != 200:
        return _why_not_served(status, loose_json.parse_or_none(body))
    try:
        return "open" if _decode_state(body).instance.state == "open" else "disconnected"
    except (ValueError, RecursionError):
        return "not_a_gateway"


def _why_not_served(status: int, answer: Any) -> ConnectionCause:
    if status == 404 and str(_detail(answer)).endswith("instance does not exist"):
        return "instance_not_found"
    if status in (401, 403):
        return "key_refused"
    if dig(answer, "code") == "LICENSE_REQUIRED":
        return "unlicensed"
    return "gateway_unreachable" if status >= 500 or status in (408, 429) else "not_a_gateway"


def is_name_in_use(status: int, answer: Any) -> bool:
    return status == 403 and str(_detail(answer)).endswith("is already in use.")


def read_send(status: int, body: bytes, *, to_group: bool, timeout_at: float) -> Outcome:
    """`timeout_at` (monotonic) is when the call would have timed out."""
    answer = loose_json.parse_or_none(body)
    if not 200 <= status < 300:
        return _read_failure(status, answer, to_group, timeout_at)
    gateway_id = loose_json.identifier(dig(answer, "key", "id"))
    if gateway_id is None:
        return Unknown("The gateway reported success but gave no message id.")
    if shapes.is_empty_recording(answer):
        return Refused(
            "The gateway found no sound in the file, and sent an empty voice note.", "empty_audio"
        )
    return Accepted(gateway_id)


def _detail(answer: Any) -> Any:
    message = dig(answer, "response", "message")
    return message[0] if isinstance(message, list) and message else message


def _read_failure(status: int, answer: Any, to_group: bool, timeout_at: float) -> Outcome:
    detail = _detail(answer)
    text = detail if isinstance(detail, str) else ""
    is_gateways_own = detail is not None and dig(answer, "status") == status

    match status:
        case 400 if dig(detail, "exists") is False:
            return Refused("The number is not on WhatsApp.", "not_on_whatsapp")
        case 400 | 500 if _NO_SOCKET.fullmatch(text):
            return Offline("disconnected")
        case 401 | 403 | 404:
            return Offline(_why_not_served(status, answer))
        case 503 if dig(answer, "code") == "LICENSE_REQUIRED":
            return Offline("unlicensed")
        case 400 if isinstance(detail, list):
            return Refused("The gateway refused the message as malformed.")
        case 400 if text == "Text is required":
            return Refused("The gateway refused the message because its text is blank.")
        case 400 if text.startswith(_BAD_MEDIA):
            return Refused("The gateway refused the media: it is not a file that it accepts.")
        case 413:
            return Refused("The message is too large for the gateway.")
        case 429:
            return TryLater("The gateway is taking too many requests.")
        case 400 if to_group and text == "[object Object]":
            return TryLater("The gateway could not find the group.")
        case 500 if is_gateways_own:
            return TryLater("The gateway could not check the number or prepare the media.")
        case 400 if text == "Error: Timed Out":
            return Unknown("The gateway timed out while writing to WhatsApp.")
    # A proxy that gives up does not stop the gateway behind it.
    proxy_gave_up = not is_gateways_own and (status >= 500 or status in (408, 499))
    error = f"The gateway failed (HTTP {status}), perhaps after sending."
    return Unknown(error, timeout_at if proxy_gave_up else None)
