"""The class of every API route. It adds the checks that FastAPI would make too late, or never."""

from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response, params
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from recado.contracts import limits
from recado.runtime.tracing import span
from recado.scheduler_api import urls
from recado.scheduler_api.auth import AnyPermission, authorise, authorise_any
from recado.scheduler_api.invalid_data import check_value_count
from recado.scheduler_api.request import LONGEST_KEY, ApiRequest
from recado.scheduler_api.request_fields import ACCOUNT_ID, KnownFields, move_to_query
from recado.scheduler_api.responses import ready_to_send
from recado.usecases.tenants import quotas


@dataclass(frozen=True)
class InputRules:
    """A route that departs from these defaults lists `Depends(InputRules(...))`."""

    # FastAPI's own max_body_size answers in plain text, and ahead of a refusal of the token.
    max_bytes: int = limits.REQUEST_BYTES
    ignores_unknown_fields: bool = False
    route_reads_body: bool = False

    async def __call__(self) -> None:
        """GuardedRoute has applied the rules by the time that FastAPI calls this."""


_KEY_HEADER = Header(
    alias="Idempotency-Key",
    description="A repeat returns the first answer.",
    json_schema_extra={"minLength": 1, "maxLength": LONGEST_KEY},
)


async def _idempotency_key(key: Annotated[str | None, _KEY_HEADER] = None) -> None:
    """Only declares the header. ApiRequest checks it, because an upload needs it earlier."""


IDEMPOTENT = Depends(_idempotency_key)
# Refusing a cancel or a pause for an unknown field would let the message leave.
STOPS_MESSAGES = Depends(InputRules(ignores_unknown_fields=True))


class GuardedRoute(APIRoute):
    """Checks the token, the permissions and the tenant's limits before it reads the body.

    It then refuses unknown fields, and passes the endpoint an `ApiRequest`. It finds a route's
    permissions and rules in the `dependencies` of its decorator and of its APIRouter only.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        securities = [it for it in self.dependencies if isinstance(it, params.Security)]
        self.permissions = [scope for it in securities for scope in it.scopes or ()]
        dependencies = [it.dependency for it in self.dependencies]
        choices = (it.permissions for it in dependencies if isinstance(it, AnyPermission))
        self.any_permission = next(choices, ())
        self.rules = next((it for it in dependencies if isinstance(it, InputRules)), InputRules())
        in_query = {parameter.alias for parameter in self.dependant.query_params}
        self._takes_account = ACCOUNT_ID in in_query
        if path.startswith("/whatsapp/"):
            in_query.add(ACCOUNT_ID)  # An owner of several accounts may add it to every request.
        self._known = KnownFields(in_query, self.rules.ignores_unknown_fields)
        needed = self.permissions[0] if len(self.permissions) == 1 else self.permissions or None
        extensions: dict[str, Any] = {"x-permission": needed, "x-max-bytes": self.rules.max_bytes}
        if self.any_permission:
            extensions["x-any-permission"] = list(self.any_permission)
        if self.rules.ignores_unknown_fields:
            extensions["x-ignores-unknown-fields"] = True
        self.openapi_extra = extensions | (self.openapi_extra or {})

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        name = f"{min(self.methods or ())} {urls.API_PREFIX}{self.path}"

        async def guarded(original: Request) -> Response:
            if self.body_field:
                # curl -d labels JSON as a form, and FastAPI reads a body with no label as JSON.
                # The token is not a cookie, so this does not let another site forge a request.
                del MutableHeaders(scope=original.scope)["content-type"]
            with span(name, original.headers.get("traceparent")) as traceparent:
                caller = authorise(original.scope["caller"], *self.permissions)
                authorise_any(caller, *self.any_permission)
                request = ApiRequest(original, caller, self.rules.max_bytes, traceparent)
                request.admit()
                may_be_large = request.max_bytes > limits.REQUEST_BYTES
                async with request.while_caller_waits() if may_be_large else nullcontext():
                    urls.finish_decoding(request.scope)
                    self._known.check_query(request.scope["query_string"])
                    if not self.rules.route_reads_body:
                        await self._read_body(request)
                    return ready_to_send(request, await handle(request))

        return guarded

    async def _read_body(self, request: ApiRequest) -> None:
        if request.is_large:
            # The file is over half the size of its base64, even with line breaks and escapes.
            size = (request.declared_size or 0) // 2
            await request.check_before_body(lambda tx: quotas.check_media(tx, size))
        if request.declared_size == 0 or not await request.body():
            return
        if self.body_field is None:
            await self._known.check_unused_body(request)
            return
        check_value_count(body := await request.json(), self.body_field.field_info.annotation)
        if isinstance(body, dict) and self._takes_account:
            move_to_query(request, body, ACCOUNT_ID)
