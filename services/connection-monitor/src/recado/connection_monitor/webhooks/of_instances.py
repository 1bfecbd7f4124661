"""Takes the events of a gateway whose instances each have a webhook, with a secret of its own."""

import asyncio
from collections.abc import AsyncIterator

from starlette.exceptions import HTTPException
from starlette.requests import Request

from recado.connection_monitor.checks import Checks
from recado.connection_monitor.webhooks.results import RESULTS, Taken
from recado.contracts import limits
from recado.domain.accounts import hearing
from recado.domain.accounts.account import Account
from recado.domain.gateway import ConnectionHint, GatewayRecord, Inbound, Instance, Receipt, Report
from recado.domain.refusal import Refusal
from recado.gateways.events import InstanceEvents
from recado.gateways.interface import Gateway
from recado.runtime.http_connections import in_time
from recado.store import accounts
from recado.store.database import ANSWER_SECONDS
from recado.store.shares import Shares
from recado.usecases.accounts import history
from recado.usecases.accounts.reports import take_report
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.plumbing.core import Core

_MEMORY_BYTES = 192 * limits.MIB
_REQUEST_BYTES = 28 * limits.KIB


class InstanceWebhook:
    def __init__(self, core: Core, webhooks: Webhooks, checks: Checks, body_seconds: float) -> None:
        self._core = core
        self._webhooks = webhooks
        self._checks = checks
        self._body_seconds = body_seconds
        # Memory is shared out by secret, because the account is not known until the body is read.
        self._memory = Shares(_MEMORY_BYTES)

    async def take(
        self, request: Request, gateway_id: str, gateway: Gateway, events: InstanceEvents
    ) -> None:
        if (secrets := self._webhooks.secrets) is None or request.method != "POST":
            raise HTTPException(404)
        secret = request.headers.get(events.secret_header, "")
        if not secrets.is_genuine(secret):
            raise _wrong_secret(events)
        declared = request.headers.get("content-length", "")
        size = int(declared) if declared.isdigit() else limits.REQUEST_BYTES
        if size > events.most_bytes:
            raise _too_large()
        size = _REQUEST_BYTES + 2 * min(size, limits.REQUEST_BYTES)
        if not self._memory.has_room(secret, size):
            raise Refusal("unavailable", "Too many events are under way; try again.")
        async with self._memory.taken(secret, size):
            name, report = await _read(in_time(request.stream(), self._body_seconds), events)
            place = Instance(gateway_id, name)
            async with asyncio.timeout(ANSWER_SECONDS):
                owned = await accounts.of_instance(self._core.database, place)
            if owned is not None and secrets.opens(secret, *owned):
                RESULTS.labels(await self._apply(gateway, *owned, report)).inc()
            elif secrets.is_operators(secret):
                RESULTS.labels("unknown_instance").inc()
            else:
                if owned is None:  # The account may have been unbound while the gateway was away.
                    await self._webhooks.turn_off(place, secret)
                raise _wrong_secret(events)

    async def _apply(
        self, gateway: Gateway, tenant: str, account: Account, report: Report | None
    ) -> Taken:
        if isinstance(report, Inbound):
            report = gateway.history.on_our_clock(report)
        is_stored = isinstance(report, Inbound | Receipt | GatewayRecord)
        untold = None
        if is_stored or hearing.after_event(account.hearing) != account.hearing:
            async with asyncio.timeout(ANSWER_SECONDS):
                untold = await self._core.run(tenant, lambda tx: take_report(tx, account, report))
        if isinstance(report, ConnectionHint):
            await self._checks.check(tenant, account, always_record=True)
        elif untold is not None:
            core = self._core
            await history.ask_and_tell(core, gateway, tenant, account, [untold], ANSWER_SECONDS)
        return "ignored" if report is None else "applied"


def _wrong_secret(events: InstanceEvents) -> Refusal:
    detail = f"The header {events.secret_header} is missing, wrong, or another instance's."
    return Refusal("unauthorized", detail)


def _too_large() -> Refusal:
    detail = "The event is over 1 MiB without its file, or over 160 MiB with it."
    return Refusal("tooLarge", detail, "requestTooLarge", most=limits.REQUEST_BYTES)


async def _read(pieces: AsyncIterator[bytes], events: InstanceEvents) -> tuple[str, Report | None]:
    body, size = bytearray(), 0
    async for chunk in pieces:
        body += chunk
        size += len(chunk)
        if len(body) > limits.REQUEST_BYTES:
            # The gateway may embed a file as base64, which recado drops as it arrives.
            body = bytearray(events.without_file(bytes(body)))
        if len(body) > limits.REQUEST_BYTES or size > events.most_bytes:
            raise _too_large()
    return events.read(bytes(body))
