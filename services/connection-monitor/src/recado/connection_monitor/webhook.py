"""POST /webhooks/evolution. A 2xx means that the report is stored or ignored; a 503 asks again."""

import asyncio
import hmac

from pydantic import SecretStr
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from recado.connection_monitor.checks import Checks
from recado.contracts import limits
from recado.domain.gateway import ConnectionHint, Inbound, Receipt, Report, Sighting
from recado.domain.refusal import Refusal
from recado.evolution.webhooks import SECRET_HEADER, read_webhook
from recado.store import lists
from recado.store.database import ANSWER_SECONDS, Unavailable
from recado.usecases import outcomes, replies
from recado.usecases.core import Core
from recado.usecases.tx import Tx

PATH = "/webhooks/evolution"


def create_app(core: Core, checks: Checks, secret: SecretStr | None) -> ASGIApp:
    async def take(request: Request) -> None:
        if secret is None or (request.method, request.scope["path"]) != ("POST", PATH):
            raise Refusal(
                "notFound", f"Only POST {PATH} is served, with RECADO_WEBHOOK_SECRET set."
            )
        given = request.headers.get(SECRET_HEADER, "").encode("latin-1")
        if not hmac.compare_digest(given, secret.get_secret_value().encode()):
            raise Refusal("unauthorized", f"The header {SECRET_HEADER} is missing or wrong.")
        try:
            news = read_webhook(await _body(request))
        except (ValueError, ClientDisconnect):
            raise Refusal("invalidRequest", "body: must be a JSON object.") from None
        if news is not None:
            try:
                await _apply(core, checks, *news)
            except (Unavailable, TimeoutError):
                raise Refusal("unavailable", "The database did not answer; try again.") from None

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        try:
            await take(Request(scope, receive))
            response = JSONResponse({"data": {}})
        except Refusal as refusal:
            headers = {"Retry-After": "2"} if refusal.status == 503 else None
            response = JSONResponse(refusal.as_error().model_dump(), refusal.status, headers)
        await response(scope, receive, send)

    return app


async def _body(request: Request) -> bytes:
    declared = request.headers.get("content-length", "")
    body = bytearray()
    if not (declared.isdigit() and int(declared) > limits.REQUEST_BYTES):
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.REQUEST_BYTES:
                break
        else:
            return bytes(body)
    raise Refusal("tooLarge", "The webhook is over 1 MiB; turn its base64 option off.")


async def _apply(core: Core, checks: Checks, instance: str, report: Report) -> None:
    async with asyncio.timeout(ANSWER_SECONDS):
        owned = await lists.account_of_instance(core.database, instance)
        if owned is None:
            return
        tenant, account = owned
        if not isinstance(report, ConnectionHint):
            await core.run(tenant, lambda tx: _take_report(tx, account.id, instance, report))
            return
    await checks.check(tenant, account, always_record=True)


def _take_report(
    tx: Tx, account_id: str, instance: str, report: Inbound | Receipt | Sighting
) -> None:
    account = tx.account(account_id)
    if account.removed or account.instance != instance:
        return
    match report:
        case Inbound():
            replies.take_inbound(tx, account_id, report)
        case Receipt():
            replies.take_receipt(tx, account_id, report)
        case Sighting():
            outcomes.take_sighting(tx, account_id, report)
