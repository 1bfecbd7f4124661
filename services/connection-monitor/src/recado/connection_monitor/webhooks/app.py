"""Finds the gateway that a webhook's path names, and words the refusals."""

import asyncio

import structlog
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from recado.connection_monitor.checks import Checks
from recado.connection_monitor.webhooks.of_instances import InstanceWebhook
from recado.connection_monitor.webhooks.results import REFUSED, RESULTS
from recado.connection_monitor.webhooks.signed import SignedWebhook
from recado.contracts.gateways import DEFAULT_GATEWAY
from recado.domain.refusal import Refusal
from recado.gateways.events import InstanceEvents, MalformedWebhook
from recado.gateways.providers import WEBHOOKS
from recado.runtime.http_connections import BodyTooSlow
from recado.store.database import ANSWER_SECONDS, Unavailable
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core

log = structlog.get_logger()

_NO_SUCH_ROUTE = (
    f"Only {WEBHOOKS}/{{provider}}/{{gateway id}} is served, for a gateway that is defined, "
    "and only with RECADO_SECRETS_KEY set."
)


class WebhookApp(Starlette):
    def __init__(
        self, core: Core, gateways: Gateways, webhooks: Webhooks, checks: Checks, seconds: float
    ) -> None:
        """`seconds` is how long a body may take to come in."""
        paths = f"{WEBHOOKS}/{{provider}}", f"{WEBHOOKS}/{{provider}}/{{gateway}}"
        super().__init__(
            routes=[Route(path, self._answer, methods=["GET", "POST"]) for path in paths],
            exception_handlers={Refusal: _refuse, HTTPException: _refuse},
        )
        self.router.redirect_slashes = False
        self._gateways = gateways
        self._of_instances = InstanceWebhook(core, webhooks, checks, seconds)
        self._signed = SignedWebhook(core, gateways, checks, seconds)

    async def _answer(self, request: Request) -> Response:
        try:
            return await self._route(request)
        except BodyTooSlow as error:
            raise Refusal("requestTimeout", str(error)) from None
        except ClientDisconnect:
            raise Refusal("invalidRequest", "The request was cut short.", "cutShort") from None
        except MalformedWebhook as error:
            raise Refusal("invalidRequest", f"{error}.", "wrongFormat", field="body") from None
        except (Unavailable, TimeoutError):
            raise Refusal("unavailable", "The database did not answer; try again.") from None

    async def _route(self, request: Request) -> Response:
        async with asyncio.timeout(ANSWER_SECONDS):
            row = await self._gateways.row(request.path_params.get("gateway", DEFAULT_GATEWAY))
        if row is None or row.provider != request.path_params["provider"]:
            raise HTTPException(404)
        gateway = self._gateways.adapter_of(row)
        if gateway.events is None:
            detail = "The gateway's credentials do not open with this RECADO_SECRETS_KEY."
            raise Refusal("unavailable", detail)
        if isinstance(gateway.events, InstanceEvents):
            await self._of_instances.take(request, row.id, gateway, gateway.events)
        elif request.method == "POST":
            await self._signed.take(request, row, gateway.events)
        else:
            return await self._signed.shake_hands(request, row, gateway.events)
        return JSONResponse({"data": {}})


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    refusal = error if isinstance(error, Refusal) else Refusal("notFound", _NO_SUCH_ROUTE)
    if result := REFUSED.get(refusal.status):
        RESULTS.labels(result).inc()
        log.warning("webhook_refused", result=result, reason=refusal.detail)
    headers = {"Retry-After": "2"} if refusal.status == 503 else None
    return JSONResponse(refusal.as_error().model_dump(), refusal.status, headers)
