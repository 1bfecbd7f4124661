"""Meta's errors, as an answer and as part of a `failed` status."""

import secrets

from aiohttp import web

from recado.devstack.gateway.wire import answer
from recado.devstack.gateway.world import Json

_TITLES = {
    1: "An unknown error occurred",
    2: "Service temporarily unavailable",
    4: "Application request limit reached",
    100: "Invalid parameter",
    190: "Invalid OAuth access token",
    368: "Temporarily blocked for policies violations",
    2200: "Callback verification failed",
    130429: "Rate limit hit",
    131000: "Something went wrong",
    131008: "Required parameter is missing",
    131009: "Parameter value is not valid",
    131016: "Service unavailable",
    131021: "Recipient cannot be sender",
    131026: "Message undeliverable",
    131031: "Business Account locked",
    131042: "Business eligibility payment issue",
    131047: "Re-engagement message",
    131048: "Spam rate limit hit",
    131049: "This message was not delivered to maintain healthy ecosystem engagement.",
    131050: "The recipient has stopped marketing messages",
    131051: "Unsupported message type",
    131053: "Media upload error",
    131056: "(Business Account, Consumer Account) pair rate limit hit",
    131062: "The message needs a phone number",
    132000: "Number of parameters does not match the expected number of params",
    132001: "Template name does not exist in the translation",
    132005: "Translated text too long",
    132012: "Parameter format does not match format in the created template",
    132015: "Template is paused",
    132016: "Template is disabled",
    133010: "Account not registered",
}
# Every other code comes with 400, the rate limits too.
_HTTP_STATUSES = {
    **dict.fromkeys((0, 190), 401),
    **dict.fromkeys((10, 368, 131005, 131031, *range(200, 300)), 403),
    132001: 404,
    **dict.fromkeys((1, 3, 131000, 131016, 131045, 131057), 500),
    **dict.fromkeys((2, 133004), 503),
}


class GraphError(Exception):
    def __init__(self, code: int, details: str | None = None) -> None:
        self.code = code
        self.title = _TITLES.get(code, "The request failed")
        self.details = details

    def response(self) -> web.Response:
        error = self._described() | {"code": self.code, "fbtrace_id": secrets.token_urlsafe(17)}
        return answer({"error": error}, _HTTP_STATUSES.get(self.code, 400))

    def in_status(self) -> Json:
        return {
            "code": self.code,
            "title": self.title,
            "message": self.title,
            "error_data": {"details": self.details or self.title},
        }

    def _described(self) -> Json:
        error: Json = {"message": f"(#{self.code}) {self.title}", "type": "OAuthException"}
        if self.details:
            error["error_data"] = {"messaging_product": "whatsapp", "details": self.details}
        return error


class NoSuchObject(GraphError):
    """Meta answers alike for an id that does not exist and for one that the token may not see."""

    def __init__(self, method: str, object_id: str) -> None:
        super().__init__(100)
        self.title = (
            f"Unsupported {method.lower()} request. Object with ID '{object_id}' does not exist, "
            "cannot be loaded due to missing permissions, or does not support this operation."
        )

    def _described(self) -> Json:
        return {"message": self.title, "type": "GraphMethodException", "error_subcode": 33}
