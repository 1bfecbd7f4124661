"""The stable error codes, shared by REST answers and `CommandRejected`."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

from .reasons import Params, Reason

BadRequest = Literal[
    "invalidRequest",
    "timezoneRequired",
    "invalidDate",
    "dateInPast",
    "leadTimeTooShort",
    "beyondHorizon",
    "notesNotAllowed",
    "ticketLimitReached",
    "agentLimitReached",
    "accountAmbiguous",
    "countryRequired",
    "invalidNumber",
    "mediaUrlNotAllowed",
    "urlNotAllowed",
]
Forbidden = Literal["forbidden", "featureDisabled"]
Missing = Literal[
    "notFound", "notPending", "notFailed", "ticketNotFound", "accountNotFound", "gatewayNotFound"
]
TooMany = Literal["queueFull", "rateLimited", "quotaExceeded"]
Conflict = Literal[
    "idempotencyConflict",
    "instanceTaken",
    "idTaken",
    "notConnected",
    "gatewayInUse",
    "gatewayReadOnly",
]
ErrorCode = Literal[
    BadRequest,
    Forbidden,
    Missing,
    Conflict,
    "unauthorized",
    "methodNotAllowed",
    "requestTimeout",
    "cursorExpired",
    "tooLarge",
    TooMany,
    "internalError",
    "unavailable",
]

STATUS_OF: dict[ErrorCode, int] = {
    **dict.fromkeys(get_args(BadRequest), 400),
    "unauthorized": 401,
    **dict.fromkeys(get_args(Forbidden), 403),
    **dict.fromkeys(get_args(Missing), 404),
    "methodNotAllowed": 405,
    "requestTimeout": 408,
    **dict.fromkeys(get_args(Conflict), 409),
    "cursorExpired": 410,
    "tooLarge": 413,
    **dict.fromkeys(get_args(TooMany), 429),
    "internalError": 500,
    "unavailable": 503,
}


class Error(BaseModel):
    statusCode: int
    message: ErrorCode
    detail: str
    reason: Reason | None = Field(default=None, exclude_if=lambda it: it is None)
    params: Params | None = Field(default=None, exclude_if=lambda it: it is None)
