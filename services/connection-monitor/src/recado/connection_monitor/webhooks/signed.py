"""Takes the events of a gateway that has one webhook, and signs each batch that it posts there."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

from starlette.requests import Request
from starlette.responses import PlainTextResponse

from recado.connection_monitor.checks import Checks, Owned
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
from recado.usecases.gateways.registry import FRESH_SECONDS, Gateways
from recado.usecases.plumbing.core import Core, UseCase

# Anybody can send a body, since its signature is checked only once it is whole. So these have
# memory of their own, which is shared out by gateway and taken only as the bytes come in.
_MEMORY_BYTES = 64 * MIB
# The accounts of a business account and an instance, where None stands for all its instances.
Addressed = defaultdict[tuple[str | None, str | None], list[Owned]]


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
                await self._apply(await self._addressed(row, found, body, signature), found)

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

    async def _addressed(
        self, row: GatewayRow, found: list[Event], body: bytes, signature: str
    ) -> Addressed:
        """An app has one webhook for all its business accounts, which may be other gateways'.

        Those get only what their own secret signs, since they may be other tenants'.
        """
        names, addressed = defaultdict[str | None, set[str | None]](set), Addressed(list)
        for event in found:
            names[event.business_id] |= {event.instance} if event.report else set()
        for it in (await self._gateways.rows(FRESH_SECONDS)).values():
            if not (its := it.business_account_id and names.get(it.business_account_id)):
                continue
            events = self._gateways.adapter_of(it).events
            if it.id == row.id or (
                isinstance(events, SignedEvents) and events.is_signed(body, signature)
            ):
                wanted = None if None in its else sorted(filter(None, its))
                for owned in await accounts.of_gateway(self._core.database, it.id, wanted):
                    addressed[it.business_account_id, owned[1].instance].append(owned)
                    addressed[it.business_account_id, None].append(owned)
        return addressed

    async def _apply(self, by_name: Addressed, found: list[Event]) -> None:
        """Each event can be applied twice, so a batch that fails halfway is asked for again."""
        by_tenant, hinted = defaultdict[str, list[UseCase[object]]](list), {}
        for name, report, business_id in found:
            addressed = by_name[business_id, name]
            result = "ignored" if report is None else "applied" if addressed else "unknown_instance"
            RESULTS.labels(result).inc()
            for tenant, account in addressed if report else ():
                if isinstance(report, ConnectionHint):
                    hinted[account.place] = tenant, account
                else:
                    by_tenant[tenant].append(partial(take_report, addressed=account, report=report))
        await asyncio.gather(*(self._core.run_all(*it) for it in by_tenant.items()))
        if hinted:
            self._checks.start_all(list(hinted.values()), await self._core.database.now())
