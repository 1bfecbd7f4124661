"""Reads a gateway's templates: to list them, and to check a message's before it is taken in."""

import asyncio
import time
from contextlib import suppress

from recado.contracts import templates as public
from recado.domain.accounts.account import Account
from recado.domain.gateway import GatewayFailed
from recado.domain.refusal import Refusal
from recado.domain.templates.definitions import Definition, Definitions, Listed, checked
from recado.domain.templates.template import template_of
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core, UseCase

# An older list is good enough to accept a template, but not to refuse one.
_TO_ACCEPT_SECONDS, _TO_REFUSE_SECONDS = 60, 5
_WAIT_SECONDS = 3
_WAIT_TO_LIST_SECONDS = 10
# While a gateway is away, its accounts' messages are taken in without waiting for it each time.
_LEFT_ALONE_SECONDS = 10


class TemplateLists:
    def __init__(self, core: Core, gateways: Gateways) -> None:
        self._core = core
        self._gateways = gateways
        self._failed_at: dict[str, float] = {}

    async def records(self, account: Account | None) -> list[public.TemplateRecord]:
        if account is None or not account.abilities.templates:
            return []
        try:
            found = await self._listed(account.gateway, _TO_REFUSE_SECONDS, _WAIT_TO_LIST_SECONDS)
        except (GatewayFailed, TimeoutError):
            detail = "The gateway did not list its templates; try again, or ask the operator."
            cause = account.connection_cause or "gateway_unreachable"
            raise Refusal("notConnected", detail, cause) from None
        return list(map(_record, found.all()))

    async def to_check(
        self, tenant: str, account_of: UseCase[Account | None], given: public.Template | None
    ) -> Listed | None:
        """None where there is nothing to ask, or no answer. It is for the intake to refuse."""
        account = None
        if given is not None:
            with suppress(Refusal):
                account = await self._core.run(tenant, account_of)
        return await self.of_account(account, given, _TO_ACCEPT_SECONDS) if account else None

    async def of_account(
        self, account: Account, given: public.Template | None, max_age: float = _TO_REFUSE_SECONDS
    ) -> Listed | None:
        gateway_id, now = account.gateway, time.monotonic()
        if given is None or not account.abilities.templates:
            return None
        if now < self._failed_at.get(gateway_id, -_LEFT_ALONE_SECONDS) + _LEFT_ALONE_SECONDS:
            return None
        try:
            found = await self._listed(gateway_id, max_age, _WAIT_SECONDS)
            try:
                checked(template_of(given), found, "template")
            except Refusal:
                found = await self._listed(gateway_id, _TO_REFUSE_SECONDS, _WAIT_SECONDS)
        except (GatewayFailed, TimeoutError):
            self._failed_at[gateway_id] = time.monotonic()
            return None
        return Listed(gateway_id, found)

    async def _listed(self, gateway_id: str, max_age: float, seconds: float) -> Definitions:
        gateway = await self._gateways.get(gateway_id)
        async with asyncio.timeout(seconds):
            return await gateway.templates.listed(max_age)


def _record(it: Definition) -> public.TemplateRecord:
    return public.TemplateRecord.model_validate(it, from_attributes=True)
