"""Turns whatever went wrong into the contract's error."""

import structlog
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import Counter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from recado.domain.refusal import Refusal, drop_frames
from recado.runtime.auth import Unauthorized
from recado.runtime.http_connections import BodyTooSlow
from recado.runtime.jwks import KeysUnavailable
from recado.scheduler_api.invalid_data import invalid
from recado.store.bucket import BucketUnavailable
from recado.store.database import Unavailable

log = structlog.get_logger()

LIMITED = Counter("recado_limited_requests", "Requests that got a 429, by why.", ["reason"])

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "60"},
    503: {"Retry-After": "2"},
}


async def handle_error(_: Request, error: Exception) -> Response:
    refusal = _refusal_for(error)
    drop_frames(error)
    if refusal.status == 429:
        LIMITED.labels(refusal.reason or refusal.code).inc()
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(refusal.status)
    if seconds := refusal.params.get("retry_after"):
        headers = {"Retry-After": str(seconds)}
    body = refusal.as_error().model_dump_json()
    return Response(body, refusal.status, headers, "application/json")


def _refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(status_code=405):
            return Refusal("methodNotAllowed", "The route takes another method.")
        case HTTPException():
            return Refusal("notFound", "There is no such route; /openapi.json lists them.")
        case RequestValidationError():
            return invalid([{**it, "loc": it["loc"][1:]} for it in error.errors()])
        case Unauthorized():
            return Refusal("unauthorized", str(error))
        case BucketUnavailable():
            log.warning("media_store_unavailable", reason=str(error))
            return Refusal("unavailable", "The media store did not answer; try again.")
        case Unavailable() | TimeoutError():
            log.warning("postgres_unavailable", reason=str(error) or "it did not answer in time")
            return Refusal(
                "unavailable",
                "The database did not answer; try again, with the same Idempotency-Key if any.",
            )
        case KeysUnavailable():
            return Refusal("unavailable", "The token's signing keys cannot be fetched; try again.")
        case BodyTooSlow():
            return Refusal("requestTimeout", str(error))
        case ClientDisconnect():
            return Refusal("invalidRequest", "The request was cut short.", "cutShort")
    log.error("request_failed", exc_info=error)
    return Refusal("internalError", "recado has a fault; its log has the details.")
