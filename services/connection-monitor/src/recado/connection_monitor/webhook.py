"""POST /webhooks/evolution. A 2xx means that the report is stored or ignored; a 503 asks again."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal, get_args

import structlog
from prometheus_client import Counter
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from recado.connection_monitor.checks import Checks
from recado.contracts import limits
from recado.domain.accounts import hearing
from recado.domain.accounts.account import Account
from recado.domain.accounts.webhook_secrets import WebhookSecrets
from recado.domain.gateway import (
    ConnectionHint,
    GatewayRecord,
    Inbound,
    Receipt,
    Report,
)
from recado.domain.refusal import Refusal
from recado.gateways.evolution import webhooks as wire
from recado.gateways.evolution.client import Gateway
from recado.runtime.http_connections import BodyTooSlow, in_time
from recado.store import accounts
from recado.store.database import ANSWER_SECONDS, Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts import history
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.contacts import replies
from recado.usecases.messages import unconfirmed
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx

log = structlog.get_logger()

Taken = Literal["applied", "ignored", "unknown_instance"]
_REFUSED = {
    400: "malformed",
    401: "unauthorized",
    408: "malformed",
    413: "too_large",
    503: "unavailable",
}
RESULTS = Counter("recado_webhooks", "The gateway's events, by what became of them.", ["result"])
for _result in (*get_args(Taken), *_REFUSED.values()):
    RESULTS.labels(_result)

_MEMORY_BYTES = 192 * limits.MIB
_REQUEST_BYTES = 28 * limits.KIB
_NO_SUCH_ROUTE = f"Only POST {wire.PATH} is served, and only with RECADO_SECRETS_KEY set."
_WRONG_SECRET = f"The header {wire.SECRET_HEADER} is missing, wrong, or another instance's."


class WebhookApp(Starlette):
    def __init__(
        self, core: Core, gateway: Gateway, webhooks: Webhooks, checks: Checks, body_seconds: float
    ) -> None:
        super().__init__(
            routes=[Route(wire.PATH, self._post, methods=["POST"])],
            exception_handlers={Refusal: _refuse, HTTPException: _refuse},
        )
        self.router.redirect_slashes = False
        self._core = core
        self._gateway = gateway
        self._webhooks = webhooks
        self._checks = checks
        self._body_seconds = body_seconds
        # Memory is shared out by secret, because the account is not known until the body is read.
        self._memory = Shares(_MEMORY_BYTES)

    async def _post(self, request: Request) -> JSONResponse:
        if (secrets := self._webhooks.secrets) is None:
            raise HTTPException(404)
        secret = request.headers.get(wire.SECRET_HEADER, "")
        if not secrets.is_genuine(secret):
            raise Refusal("unauthorized", _WRONG_SECRET)
        declared = request.headers.get("content-length", "")
        size = int(declared) if declared.isdigit() else limits.REQUEST_BYTES
        if size > wire.MAX_BYTES_WITH_FILE:
            raise _too_large()
        size = _REQUEST_BYTES + 2 * min(size, limits.REQUEST_BYTES)
        if not self._memory.has_room(secret, size):
            raise Refusal("unavailable", "Too many events are under way; try again.")
        async with self._memory.taken(secret, size):
            instance, report = await _read(in_time(request.stream(), self._body_seconds))
            RESULTS.labels(await self._take_event(secrets, secret, instance, report)).inc()
        return JSONResponse({"data": {}})

    async def _take_event(
        self, secrets: WebhookSecrets, secret: str, instance: str, report: Report | None
    ) -> Taken:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                owned = await accounts.of_instance(self._core.database, instance)
            if owned is not None and secrets.opens(secret, *owned):
                return await self._apply(*owned, report)
        except (Unavailable, TimeoutError):
            raise Refusal("unavailable", "The database did not answer; try again.") from None
        if secrets.is_operators(secret):
            return "unknown_instance"
        if owned is None:
            # The account may have been unbound while the gateway was away.
            await self._webhooks.turn_off(instance, secret)
        raise Refusal("unauthorized", _WRONG_SECRET)

    async def _apply(self, tenant: str, account: Account, report: Report | None) -> Taken:
        if isinstance(report, Inbound):
            report = self._gateway.history.on_our_clock(report)
        is_stored = isinstance(report, Inbound | Receipt | GatewayRecord)
        untold = None
        if is_stored or hearing.after_event(account.hearing) != account.hearing:
            async with asyncio.timeout(ANSWER_SECONDS):
                untold = await self._core.run(tenant, lambda tx: _take_report(tx, account, report))
        if isinstance(report, ConnectionHint):
            await self._checks.check(tenant, account, always_record=True)
        elif untold is not None:
            core, gateway = self._core, self._gateway
            await history.ask_and_tell(core, gateway, tenant, account, [untold], ANSWER_SECONDS)
        return "ignored" if report is None else "applied"


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    refusal = error if isinstance(error, Refusal) else Refusal("notFound", _NO_SUCH_ROUTE)
    if result := _REFUSED.get(refusal.status):
        RESULTS.labels(result).inc()
        log.warning("webhook_refused", result=result, reason=refusal.detail)
    headers = {"Retry-After": "2"} if refusal.status == 503 else None
    return JSONResponse(refusal.as_error().model_dump(), refusal.status, headers)


def _too_large() -> Refusal:
    detail = "The event is over 1 MiB without its file, or over 160 MiB with it."
    return Refusal("tooLarge", detail, "requestTooLarge", most=limits.REQUEST_BYTES)


async def _read(pieces: AsyncIterator[bytes]) -> tuple[str, Report | None]:
    body, size = bytearray(), 0
    try:
        async for chunk in pieces:
            body += chunk
            size += len(chunk)
            if len(body) > limits.REQUEST_BYTES:
                # The gateway may embed a file as base64, which recado drops as it arrives.
                body = bytearray(wire.without_file(bytes(body)))
            if len(body) > limits.REQUEST_BYTES or size > wire.MAX_BYTES_WITH_FILE:
                raise _too_large()
        return wire.read_webhook(bytes(body))
    except BodyTooSlow as error:
        raise Refusal("requestTimeout", str(error)) from None
    except ClientDisconnect:
        raise Refusal("invalidRequest", "The request was cut short.", "cutShort") from None
    except wire.MalformedWebhook as error:
        raise Refusal("invalidRequest", f"{error}.", "wrongFormat", field="body") from None


def _take_report(tx: Tx, addressed: Account, report: Report | None) -> Inbound | None:
    account = tx.account_on(addressed.id, addressed.instance)
    if account is None:
        return None
    if (heard := hearing.after_event(account.hearing)) != account.hearing:
        tx.put_hearing(account.id, heard)
    match report:
        case Inbound():
            return replies.take_inbound(tx, account, report, tx.now)
        case Receipt():
            replies.take_receipt(tx, account, report)
        case GatewayRecord():
            unconfirmed.take_record(tx, account.id, report)
    return None
