"""Turns whatever went wrong into the contract's error."""

from collections.abc import Mapping, Sequence
from typing import Any

import structlog
from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from recado.domain.refusal import Refusal
from recado.runtime.auth import KeysUnavailable, Unauthorized
from recado.store.database import Unavailable

log = structlog.get_logger()

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "60"},
    503: {"Retry-After": "2"},
}
_FAULTS_NAMED = 3
_PLAINER = {
    "string_unicode": "must not contain half a surrogate pair",
    "extra_forbidden": "is not a known field",
    "model_type": "must be a JSON object",
    "model_attributes_type": "must be a JSON object",
}


def error_response(refusal: Refusal) -> Response:
    headers = _HEADERS.get(refusal.status)
    return Response(
        refusal.as_error().model_dump_json(), refusal.status, headers, "application/json"
    )


def refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            return invalid([{**it, "loc": it["loc"][1:] or it["loc"]} for it in error.errors()])
        case Unauthorized():
            return Refusal("unauthorized", str(error))
        case Unavailable() | TimeoutError():
            log.warning("postgres_unavailable", reason=str(error) or "it did not answer in time")
            return Refusal(
                "unavailable",
                "The database did not answer; try again, with the same Idempotency-Key if any.",
            )
        case KeysUnavailable():
            return Refusal("unavailable", "The token's signing keys cannot be fetched; try again.")
        case ClientDisconnect():
            return Refusal("invalidRequest", "The request was cut short.")
    log.error("request_failed", exc_info=error)
    return Refusal("internalError", "recado has a fault; its log has the details.")


def invalid(faults: Sequence[Mapping[str, Any]]) -> Refusal:
    """Names the fields, and never repeats their values."""
    sentences = []
    for fault in faults[:_FAULTS_NAMED]:
        field = ".".join(str(step)[:64] for step in fault["loc"]) or "body"
        reason = _PLAINER.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        sentences.append(f"{field}: {reason}.")
    return Refusal("invalidRequest", " ".join(sentences))


def invalid_data(error: ValidationError) -> Refusal:
    return invalid(error.errors(include_url=False, include_input=False, include_context=False))
