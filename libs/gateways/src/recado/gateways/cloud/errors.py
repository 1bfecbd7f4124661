"""What Meta's error codes mean, in an answer and in a later `failed` status alike.

Errors are worded here and never copied from Meta, whose details can echo a number or a text.
The code decides, not the HTTP status: rate limits come as 400, and some refusals as 500.
"""

from typing import Any

from recado.contracts.words import FailureCode
from recado.domain.gateway import NotSent, Offline, Outcome, Refused, Throttled, TryLater
from recado.gateways.loose_json import dig, whole_number

INVALID_PARAMETER = 100
_NO_SUCH_OBJECT = 33
# Meta advises another try after these, but does not promise that nothing has left.
OWN_FAULTS = (1, 2, 131000)

_HOLDS: dict[int, Throttled | Offline] = {
    **dict.fromkeys((4, 17, 32, 613, 80007, 80008, 130429), Throttled("account")),
    # These are maintenance, and an upgrade of the number's throughput.
    **dict.fromkeys((131016, 131057, 133004), Throttled("account")),
    131056: Throttled("contact"),
    **dict.fromkeys((0, 3, 10, 190, *range(200, 300), 131005), Offline("key_refused")),
    _NO_SUCH_OBJECT: Offline("instance_not_found"),
    **dict.fromkeys((131045, 133010), Offline("disconnected")),
    **dict.fromkeys((131037, 131042), Offline("not_set_up")),
    **dict.fromkeys((368, 131031, 131048, 131064), Offline("restricted")),
}
_REFUSALS: dict[int, tuple[FailureCode, str]] = {
    131047: ("window_closed", "The contact has not written in 24 hours, so only a template can go"),
    131026: ("not_on_whatsapp", "The number is not on WhatsApp, or its app cannot take this"),
    131049: ("marketing_limit", "WhatsApp takes no more marketing for this contact for now"),
    130472: ("marketing_limit", "An experiment of WhatsApp's keeps marketing from this contact"),
    131050: ("opted_out", "The contact has stopped marketing messages in WhatsApp"),
    130497: ("unsupported", "The business may not write to the contact's country"),
    131021: ("unsupported", "A number cannot send to itself"),
    131030: ("unsupported", "A test number sends only to the contacts on its list at Meta"),
    131062: ("unsupported", "This message needs the contact's phone number, not a user id"),
    131053: ("media_unavailable", "WhatsApp could not fetch the file, or does not take its format"),
    132000: ("template_mismatch", "The template takes another number of values"),
    132005: ("template_mismatch", "With these values the template's text is too long"),
    132012: ("template_mismatch", "A value is not of the kind that the template takes"),
    132001: ("template_unavailable", "No approved template has this name and language"),
    132015: ("template_unavailable", "WhatsApp has paused the template"),
    132016: ("template_unavailable", "WhatsApp has disabled the template"),
    131063: ("template_unavailable", "Marketing templates are switched off for this account"),
    132007: ("refused", "The template's content breaks a policy of WhatsApp's"),
}


class CannotSend(Exception):
    """Ends a send before the call that would have sent it."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def code_of(error: Any) -> int | None:
    code = whole_number(dig(error, "code"))
    if code == INVALID_PARAMETER and dig(error, "error_subcode") == _NO_SUCH_OBJECT:
        return _NO_SUCH_OBJECT
    return code if code is not None and 0 <= code < 2**31 else None


def is_listed(code: int) -> bool:
    return code in _HOLDS or code in _REFUSALS


def meaning_of(code: int) -> NotSent:
    """For a message that has certainly not left."""
    if code in _HOLDS:
        return _HOLDS[code]
    if code in OWN_FAULTS:
        return TryLater(f"WhatsApp failed to send the message (Meta's error {code}).")
    failure, sentence = _REFUSALS.get(code, ("refused", "WhatsApp refused the message"))
    return Refused(f"{sentence} (Meta's error {code}).", failure)
