"""The HTTP application."""

import re
import warnings
from contextlib import AsyncExitStack
from urllib.parse import unquote

from fastapi import FastAPI, Request, Response
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from recado.domain.refusal import Refusal
from recado.runtime.auth import Authenticator, Caller
from recado.scheduler_api.console import serving as console
from recado.scheduler_api.errors import error_response
from recado.scheduler_api.openapi import DescribedApp
from recado.scheduler_api.routes import (
    accounts,
    answers,
    campaigns,
    contacts,
    directory,
    notifications,
    queue,
    scheduled,
)
from recado.scheduler_api.wiring import Wiring

_SLASH_OR_PERCENT = re.compile(r"%(2F|25)", re.IGNORECASE)


def create_app() -> FastAPI:
    # FastAPI silences this for its own body fields, but the contracts build theirs later.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    app = DescribedApp(
        title="recado",
        version="1",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"auto_configure": False},
        exception_handlers={HTTPException: _no_such_route},
    )
    modules = queue, scheduled, campaigns, directory, accounts, contacts, notifications, answers
    for module in modules:
        app.router.routes.extend(module.routes.router.routes)
    app.router.routes.extend(console.routes())
    return app


def serve_with(app: FastAPI, wiring: Wiring) -> ASGIApp:
    async def wired(scope: Scope, receive: Receive, send: Send) -> None:
        scope["wiring"] = wiring
        if b"%" in scope.get("raw_path", b""):
            # An id may hold a slash, so it stays escaped until the route has been found.
            raw = scope["raw_path"].decode("latin-1")
            scope["path"] = unquote(_SLASH_OR_PERCENT.sub(r"%25\1", raw))
        # What a request takes of the replica is held until its answer has been sent.
        async with AsyncExitStack() as scope["held"]:
            caller = scope["caller"] = await _caller_of(scope, wiring.authenticator)
            tenant = caller.tenant if isinstance(caller, Caller) else ""
            await wiring.turns.run(tenant, app(scope, receive, send))

    if not wiring.settings.cors_origins:
        return wired
    return CORSMiddleware(
        wired,
        allow_origins=[origin.rstrip("/") for origin in wiring.settings.cors_origins],
        allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
        allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "traceparent"],
        expose_headers=["Retry-After", "Content-Disposition"],
    )


async def _caller_of(scope: Scope, authenticator: Authenticator) -> Caller | Exception:
    """It comes before routing, which then counts in the tenant's turn. A route raises the error."""
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return Refusal("unauthorized", "Send a token, as Authorization: Bearer <JWT>.")
    try:
        return await authenticator.caller(token.strip())
    except Exception as error:
        return error


async def _no_such_route(_: Request, error: HTTPException) -> Response:
    refusal = Refusal("notFound", "There is no such route; /openapi.json lists them.")
    if error.status_code == 405:
        refusal = Refusal("methodNotAllowed", "The route takes another method.")
    response = error_response(refusal)
    response.headers.update(error.headers or {})
    return response
