"""Whether a number can send, by what Meta says of it."""

from typing import Any

from recado.domain.gateway import SeenConnection, Throttled
from recado.gateways.cloud.answers import Reply
from recado.gateways.loose_json import dig, items

NUMBER_FIELDS = "display_phone_number,status,health_status"

_GONE = ("DISCONNECTED", "DELETED", "MIGRATED")
_NOT_YET_REGISTERED = ("PENDING", "UNVERIFIED")
# These are `error_code`s of a blocked entity, which are not those of a send.
_NOT_LINKED = 141000
_NO_PAYMENT, _NOT_VERIFIED = 141006, 141010


def read_connection(reply: Reply) -> SeenConnection:
    if reply.is_success:
        return connection_of(reply.json)
    # Questions have a limit of their own, and sends go on beyond it.
    return "open" if isinstance(reply.refusal, Throttled) else reply.cause


def connection_of(number: Any) -> SeenConnection:
    """A number that is merely limited is open, because some of its messages can still go."""
    if dig(number, "id") is None:
        return "not_a_gateway"
    if dig(number, "display_phone_number") is None:
        return "instance_not_found"
    status, can_send = dig(number, "status"), dig(number, "health_status", "can_send_message")
    if status == "BANNED":
        return "restricted"
    if status in _GONE or (status in _NOT_YET_REGISTERED and can_send in (None, "BLOCKED")):
        return "disconnected"
    if can_send != "BLOCKED":
        return "open"
    codes = [
        dig(error, "error_code")
        for entity in items(dig(number, "health_status", "entities"))
        if dig(entity, "can_send_message") == "BLOCKED"
        for error in items(dig(entity, "errors"))
    ]
    if _NOT_LINKED in codes:
        return "disconnected"
    return "not_set_up" if _NO_PAYMENT in codes or _NOT_VERIFIED in codes else "restricted"
