"""The HTTP application."""

import warnings
from contextlib import AsyncExitStack

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from recado.runtime.auth import Caller
from recado.scheduler_api import auth, openapi, urls
from recado.scheduler_api.console import serving as console
from recado.scheduler_api.errors import handle_error
from recado.scheduler_api.routes import (
    accounts,
    answers,
    campaigns,
    contacts,
    directory,
    endpoints,
    gateways,
    media,
    notifications,
    queue,
    scheduled,
    supervision,
)
from recado.scheduler_api.wiring import Wiring


def create_app() -> FastAPI:
    # FastAPI silences this for its own body fields, but the contracts build theirs later.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    app = openapi.DescribedApp(
        title="recado",
        version="1",
        description=openapi.DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        strict_content_type=False,
        # recado opens its own spans, which leave out the text of exceptions.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: handle_error, RequestValidationError: handle_error},
        # Listed above, a handler of Exception would raise the error again after answering, and
        # the server would close the caller's connection.
        middleware=[Middleware(ExceptionMiddleware, handlers={Exception: handle_error})],
    )
    modules = queue, scheduled, campaigns, directory, accounts, contacts, notifications, answers
    for module in (*modules, supervision, endpoints, gateways, media):
        app.include_router(module.router, prefix=urls.API_PREFIX)
    app.routes.extend(console.routes())
    return app


def serve_with(app: FastAPI, wiring: Wiring) -> ASGIApp:
    """Runs each request, with its routing, in its tenant's turns on the event loop."""

    async def in_turns(scope: Scope, receive: Receive, send: Send) -> None:
        urls.keep_slashes_escaped(scope)
        scope["wiring"] = wiring
        caller = scope["caller"] = await auth.identify(scope, wiring.authenticator)
        tenant = caller.tenant if isinstance(caller, Caller) else ""
        # A request keeps its memory and disk until its response has been sent.
        async with AsyncExitStack() as scope["resources"]:
            await wiring.turns.run(tenant, app(scope, receive, send))

    if not wiring.settings.cors_origins:
        return in_turns
    return CORSMiddleware(
        in_turns,
        allow_origins=[origin.rstrip("/") for origin in wiring.settings.cors_origins],
        allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
        allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "traceparent"],
        expose_headers=["Retry-After", "Content-Disposition"],
    )
