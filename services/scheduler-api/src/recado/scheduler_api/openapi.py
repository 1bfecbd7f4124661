"""The OpenAPI document: what FastAPI derives from the routes, and what it cannot know."""

from typing import Any

from fastapi import FastAPI

from recado.contracts.errors import STATUS_OF
from recado.scheduler_api import webhook_paths
from recado.scheduler_api.request_schemas import separate_requests_from_answers

Json = dict[str, Any]

DESCRIPTION = """\
Sends messages later and safely: scheduled helpdesk chats and notes, and a paced queue for each \
WhatsApp account.

A success is `{"data": ...}`. An error is `{"statusCode", "message", "detail"}`, where `message` \
is a stable code. Each operation names the permission that it needs in `x-permission`, or those of \
which it needs one in `x-any-permission`, and its largest body in `x-max-bytes`. The socket and \
the Kafka topics are in `asyncapi.json`."""

_ERRORS = {
    400: ("BadRequest", "The request is malformed, or a rule refuses it."),
    401: ("Unauthorized", "The credential is missing, wrong or expired."),
    403: ("Forbidden", "The token lacks the permission, or the feature is off."),
    404: ("NotFound", "The caller has no such thing, or none in the state that is needed."),
    409: ("Conflict", "The request conflicts with the present state."),
    408: ("RequestTimeout", "The request's body stopped coming, or came too slowly."),
    410: ("Gone", "The cursor is from before retention or a recovery."),
    413: ("TooLarge", "The request is over a limit."),
    429: ("TooMany", "The tenant or the account is at a limit; try again later."),
    503: ("Unavailable", "A write may or may not have happened; repeat it with the same key."),
}
_READ_ERRORS = (400, 401, 403, 404, 429, 503)
_WRITE_ERRORS = (400, 401, 403, 404, 409, 408, 413, 429, 503)


class DescribedApp(FastAPI):
    def openapi(self) -> Json:
        if self.openapi_schema is None:
            _complete(super().openapi())
        return super().openapi()


def _complete(document: Json) -> None:
    """Puts recado's errors in place of FastAPI's 422, and adds connection-monitor's routes."""
    # `responses=` removes the 422 only with a catch-all entry, which would allow any status.
    for methods in document["paths"].values():
        for method, operation in methods.items():
            responses = operation["responses"]
            responses.pop("422", None)
            responses |= _errors(*(_READ_ERRORS if method == "get" else _WRITE_ERRORS))
            responses |= _errors(410) if "410" in responses else {}
    components = document["components"]
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    components["responses"] = {name: _error(code, text) for code, (name, text) in _ERRORS.items()}
    components["securitySchemes"] |= webhook_paths.SECURITY_SCHEMES
    separate_requests_from_answers(document)
    document["paths"] |= webhook_paths.described(_errors)


def _errors(*statuses: int) -> Json:
    return {str(it): {"$ref": f"#/components/responses/{_ERRORS[it][0]}"} for it in statuses}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _error(status: int, description: str) -> Json:
    codes = [code for code, its_status in STATUS_OF.items() if its_status == status]
    narrowed = {"properties": {"statusCode": {"const": status}, "message": {"enum": codes}}}
    schema = {"allOf": [{"$ref": "#/components/schemas/Error"}, narrowed]}
    response = {"description": description, "content": _json(schema)}
    if status in (429, 503):
        seconds = {"description": "Seconds.", "required": True, "schema": {"type": "integer"}}
        return response | {"headers": {"Retry-After": seconds}}
    return response
