"""What the Graph API's answers mean."""

from typing import Any

from recado.contracts.words import ConnectionCause
from recado.domain.gateway import Accepted, NotSent, Offline, Outcome, Refused, Throttled, Unknown
from recado.gateways import loose_json
from recado.gateways.cloud import errors
from recado.gateways.loose_json import dig

# A message's id holds its contact's number or user id in base64, and a user id can be long.
_LONGEST_MESSAGE_ID = 512
_FROM_A_PROXY = (401, 403, 404, 405, 407)
_ABOUT_THE_PROOF = (
    "Invalid appsecret_proof",
    "API calls from the server require an appsecret_proof",
)


class Reply:
    """`code` is None unless the body is one of Meta's errors."""

    def __init__(self, status: int, body: bytes) -> None:
        self.status = status
        self.json = loose_json.parse_or_none(body)
        self.code = errors.code_of(dig(self.json, "error"))

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300 and self.code is None

    @property
    def is_from_another_server(self) -> bool:
        """Whether something before Meta has refused the request, such as a proxy."""
        return self.code is None and (300 <= self.status < 400 or self.status in _FROM_A_PROXY)

    @property
    def is_about_the_app_secret(self) -> bool:
        """A wrong proof of it, or a missing one, has only the code of any bad parameter."""
        message = loose_json.clean(dig(self.json, "error", "message"))
        return self.code == errors.INVALID_PARAMETER and message.startswith(_ABOUT_THE_PROOF)

    @property
    def refusal(self) -> NotSent | None:
        """Why nothing was done, if it is certain that nothing was."""
        if self.code is None:
            if self.status == 413:
                return Refused("The message is too large for the gateway.")
            return Throttled("account") if self.status == 429 else None
        if self.is_about_the_app_secret:
            return Offline("key_refused")
        is_certain = errors.is_listed(self.code) or 400 <= self.status < 500
        if is_certain and self.code not in errors.OWN_FAULTS:
            return errors.meaning_of(self.code)
        return None

    @property
    def cause(self) -> ConnectionCause:
        """Why a question was not answered."""
        if isinstance(refusal := self.refusal, Offline):
            return refusal.code
        # The id is of another kind of thing, which lacks the fields that were asked for.
        if self.code == errors.INVALID_PARAMETER:
            return "instance_not_found"
        if self.code is not None or self.status >= 500 or self.status in (408, 429):
            return "gateway_unreachable"
        return "key_refused" if self.status in (401, 403) else "not_a_gateway"

    def __str__(self) -> str:
        return f"HTTP {self.status}" if self.code is None else f"Meta's error {self.code}"


def message_id(value: Any) -> str | None:
    return loose_json.identifier(value, _LONGEST_MESSAGE_ID)


def read_send(reply: Reply, timeout_at: float) -> Outcome:
    """`timeout_at` (monotonic) is when the call would have timed out."""
    if reply.is_success:
        first = next(iter(loose_json.items(dig(reply.json, "messages"))), None)
        if gateway_id := message_id(dig(first, "id")):
            return Accepted(gateway_id)
        return Unknown("The gateway reported success but gave no message id.")
    if refusal := reply.refusal:
        return refusal
    # A proxy that gives up does not stop the gateway behind it.
    proxy_gave_up = reply.code is None and (reply.status >= 500 or reply.status in (408, 499))
    error = f"The gateway failed ({reply}), perhaps after sending."
    return Unknown(error, timeout_at if proxy_gave_up else None)
