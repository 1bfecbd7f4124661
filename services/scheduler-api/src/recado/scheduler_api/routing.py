"""Declares a route with its permission and size limit, both checked before its body is read."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote, unquote_to_bytes

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import AfterValidator
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect

from recado.contracts import limits
from recado.contracts.answers import Data
from recado.contracts.calendar import ENDS_SERIES
from recado.contracts.errors import Error
from recado.contracts.fields import PathId
from recado.domain.refusal import Refusal, drop_frames
from recado.runtime.tracing import span
from recado.scheduler_api.answers import hold_answer
from recado.scheduler_api.call import Call
from recado.scheduler_api.early_checks import check_may_upload
from recado.scheduler_api.errors import error_response, refusal_for
from recado.scheduler_api.invalid_data import check_value_count
from recado.scheduler_api.request_fields import ACCOUNT_ID, KnownFields, move_account_to_query


def _with_plus(number: str) -> str:
    """A + that was not escaped arrives as a space."""
    return "+" + number[1:] if number.startswith(" ") else number


Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Response]])
# With several, the caller needs them all.
Permission = str | list[str] | None
Id = Annotated[PathId, Path()]
AccountId = Annotated[
    PathId | None,
    Query(description="Needed by an owner of several accounts. It may be in the body instead."),
]
EndsSeries = Annotated[bool, Query(description=ENDS_SERIES)]
_Number = Annotated[PathId, AfterValidator(_with_plus)]
WholeNumber = Annotated[_Number | None, Query(description="A whole phone number, in any form.")]
Search = Annotated[_Number | None, Query(description="A phone number, or some of its digits.")]
PageNumber = Annotated[int, Query(ge=1, le=10**12)]
PageSize = Annotated[int, Query(ge=1, le=100)]

_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat returns the first answer.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        rules = self.openapi_extra or {}
        permission, max_bytes = rules["x-permission"], rules["x-max-bytes"]
        name, takes_json = f"{min(self.methods or ())} {self.path}", self.body_field is not None
        shape = self.body_field.field_info.annotation if self.body_field else None
        reads_own_body = "requestBody" in rules
        in_query = {parameter.alias for parameter in self.dependant.query_params}
        takes_account = ACCOUNT_ID in in_query
        if self.path.startswith("/api/v1/whatsapp/"):
            in_query.add(ACCOUNT_ID)  # An owner of several accounts may add it to every request.
        known = KnownFields(in_query, rules.get("x-ignores-unknown-fields", False))

        async def check_fields(call: Call) -> None:
            _check_address(call.scope["raw_path"] + b"?" + call.scope["query_string"])
            if query := call.scope["query_string"]:
                known.check_query(QueryParams(query))
            if takes_json and call.is_large:
                await call.read(partial(check_may_upload, call=call))
            if reads_own_body or not await call.body():
                return
            if not takes_json:
                await known.check_unused_body(call)
                return
            check_value_count(body := await call.json(), shape)
            if isinstance(body, dict) and takes_account:
                move_account_to_query(call, body)

        async def serve(call: Call) -> Response:
            await check_fields(call)
            response = await handle(call)
            hold_answer(call, response)
            return response

        async def guarded(request: Request) -> Response:
            scope = request.scope
            if takes_json:
                # curl -d calls JSON a form. The token is no cookie, so no other site gains by this.
                others = [it for it in scope["headers"] if it[0] != b"content-type"]
                scope["headers"] = [*others, (b"content-type", b"application/json")]
            scope["path_params"] = {k: unquote(v) for k, v in scope["path_params"].items()}
            call = Call(scope, request.receive)
            call.max_bytes = max_bytes
            try:
                with span(name, call.headers.get("traceparent")) as call.traceparent:
                    _authorise(call, permission)
                    call.admit()
                    if max_bytes > limits.REQUEST_BYTES:
                        return await _while_caller_waits(call, serve(call))
                    return await serve(call)
            except Exception as error:
                response = error_response(refusal_for(error))
                drop_frames(error)
                return response

        return guarded


async def _while_caller_waits(call: Call, work: Awaitable[Response]) -> Response:
    """A large request may be minutes of work, which is of no use once its caller has gone."""
    hang_up = call.hang_up = asyncio.timeout(None)
    try:
        async with hang_up:
            return await work
    except TimeoutError:
        if hang_up.expired():
            raise ClientDisconnect from None
        raise
    finally:
        call.hang_up = None


def _authorise(call: Call, permission: Permission) -> None:
    if isinstance(caller := call.scope["caller"], Exception):
        raise caller
    call.caller = caller
    if caller.is_contact:
        raise Refusal("forbidden", "A contact's token cannot be used here.", "contactToken")
    call.require(*([permission] if isinstance(permission, str) else permission or ()))


def _check_address(address: bytes) -> None:
    """Decoded leniently, two different ids would become one."""
    try:
        unquote_to_bytes(address).decode()
    except UnicodeDecodeError:
        raise Refusal(
            "invalidRequest", "The path and the query must be UTF-8 text.", "notText", field="path"
        ) from None


class Routes:
    def __init__(self, prefix: str, tag: str) -> None:
        self.router = APIRouter(prefix=f"/api/v1{prefix}", tags=[tag], route_class=GuardedRoute)

    def __call__(
        self,
        line: str,
        permission: Permission,
        data: Any,
        *,
        status: int = 200,
        idempotent: bool = False,
        stops_messages: bool = False,
        max_bytes: int = limits.REQUEST_BYTES,
        openapi: dict[str, Any] | None = None,
    ) -> Callable[[Handler], Handler]:
        """`line` is the method and the path; `data` is the shape of the answer's `data`."""
        method, path = line.split()
        extra: dict[str, Any] = {
            "x-permission": permission,
            "x-max-bytes": max_bytes,
            "security": [{"token": []}],
            **({"parameters": [_IDEMPOTENCY_KEY]} if idempotent else {}),
            **({"x-ignores-unknown-fields": True} if stops_messages else {}),
            **(openapi or {}),
        }
        refused = {"model": Error, "description": "Refused; `message` is a stable code."}
        away = {"model": Error, "description": "Unavailable; try again."}

        def declare(handler: Handler) -> Handler:
            self.router.add_api_route(
                path.removesuffix("/"),
                handler,
                methods=[method],
                status_code=status,
                operation_id=handler.__name__,
                response_model=data and Data[data],
                responses={"4XX": refused, 503: away},
                openapi_extra=extra,
                response_class=JSONResponse if data else Response,
            )
            return handler

        return declare
