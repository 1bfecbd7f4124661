"""Takes the events of a gateway that has one webhook, and signs each batch that it posts there."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

from starlette.requests import Request
from starlette.responses import PlainTextResponse

from recado.connection_monitor.checks import Checks
from recado.connection_monitor.webhooks.results import RESULTS
from recado.contracts.limits import MIB
from recado.domain.gateway import ConnectionHint
from recado.domain.refusal import Refusal
from recado.gateways.events import Event, SignedEvents
from recado.runtime.http_connections import in_time
from recado.store import accounts
from recado.store import gateways as stored
from recado.store.database import ANSWER_SECONDS
from recado.store.gateways import GatewayRow
from recado.store.shares import Shares
from recado.usecases.accounts.reports import take_report
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core, UseCase

# Anybody can send a body, since its signature is checked only once it is whole. So these have
# memory of their own, which is shared out by gateway and taken only as the bytes come in.
_MEMORY_BYTES = 64 * MIB


class SignedWebhook:
    def __init__(self, core: Core, gateways: Gateways, checks: Checks, body_seconds: float) -> None:
        self._core = core
        self._gateways = gateways
        self._checks = checks
        self._body_seconds = body_seconds
        self._memory = Shares(_MEMORY_BYTES)

    async def shake_hands(
        self, request: Request, row: GatewayRow, events: SignedEvents
    ) -> PlainTextResponse:
        token = self._gateways.verify_token(row.id)
        challenge = events.challenge(request.query_params, token) if token else None
        if challenge is None:
            raise Refusal("forbidden", "The verify token is missing or wrong.")
        async with asyncio.timeout(ANSWER_SECONDS):
            await stored.record_verified(self._core.database, row.id)
        return PlainTextResponse(challenge, headers={"X-Content-Type-Options": "nosniff"})

    async def take(self, request: Request, row: GatewayRow, events: SignedEvents) -> None:
        wrong = f"The header {events.signature_header} is missing, or does not sign this body."
        if not (signature := request.headers.get(events.signature_header)):
            raise Refusal("unauthorized", wrong)
        with ExitStack() as held:
            body = await self._read(request, row.id, events.most_bytes, held)
            if not events.is_signed(body, signature):
                raise Refusal("unauthorized", wrong)
            found = events.read(body)
            async with asyncio.timeout(ANSWER_SECONDS):
                await self._apply(row, found)

    async def _read(self, request: Request, gateway_id: str, most: int, held: ExitStack) -> bytes:
        declared, body = request.headers.get("content-length", ""), bytearray()
        detail = f"The events are over {most // MIB} MiB."
        if declared.isdigit() and int(declared) > most:
            raise Refusal("tooLarge", detail, "requestTooLarge", most=most)
        async for chunk in in_time(request.stream(), self._body_seconds):
            if len(body) + len(chunk) > most:
                raise Refusal("tooLarge", detail, "requestTooLarge", most=most)
            if not self._memory.has_room(gateway_id, len(chunk)):
                raise Refusal("unavailable", "Too many events are under way; try again.")
            self._memory.take(gateway_id, len(chunk))
            held.callback(self._memory.give_back, gateway_id, len(chunk))
            body += chunk
        return bytes(body)

    async def _apply(self, row: GatewayRow, found: list[Event]) -> None:
        """Each event can be applied twice, so a batch that fails halfway is asked for again."""
        database, names = self._core.database, {it.instance for it in found if it.report}
        wanted = None if None in names else sorted(filter(None, names))
        owned = await accounts.of_gateway(database, row.id, wanted) if names else []
        by_name = {account.instance: [(tenant, account)] for tenant, account in owned}
        by_tenant, hinted = defaultdict[str, list[UseCase[object]]](list), {}
        for name, report in found:
            addressed = owned if name is None else by_name.get(name, [])
            result = "ignored" if report is None else "applied" if addressed else "unknown_instance"
            RESULTS.labels(result).inc()
            for tenant, account in addressed if report else ():
                if isinstance(report, ConnectionHint):
                    hinted[account.instance] = tenant, account
                else:
                    by_tenant[tenant].append(partial(take_report, addressed=account, report=report))
        await asyncio.gather(*(self._core.run_all(*it) for it in by_tenant.items()))
        if hinted:
            self._checks.start_all(list(hinted.values()), await database.now())
