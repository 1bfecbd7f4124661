"""A process's adapter for each gateway. Each has its own connections, and is made when needed."""

import asyncio
import json
import time
from math import inf
from typing import Any, Protocol, Self

from pydantic import SecretStr

from recado.contracts.gateways import DEFAULT_GATEWAY, GatewayInput
from recado.gateways import providers
from recado.gateways.interface import Gateway
from recado.gateways.transport import NoCertificates
from recado.gateways.undefined import Undefined
from recado.store import gateways
from recado.store.database import Database, Unavailable
from recado.store.gateways import GatewayRow
from recado.usecases.plumbing.sealing import Sealer

# A change to a gateway reaches every process within this time.
FRESH_SECONDS = 1.0
# An adapter that has been replaced is kept this long, for the calls that it has under way.
_RETIRED_FOR_SECONDS = 600
NOT_DEFINED = "It is not defined. PUT it, or bind its accounts to another gateway."
_NOT_OPENED = "Its credentials do not open with this RECADO_SECRETS_KEY. Set the key, or PUT it."


class GatewaySettings(Protocol):
    gateway_url: str | None
    gateway_key: SecretStr | None
    secrets_key: SecretStr | None


class Gateways:
    def __init__(self, database: Database, settings: GatewaySettings) -> None:
        self.sealer = Sealer(settings.secrets_key)
        self._database = database
        self._rows: dict[str, GatewayRow] = {}
        self._read_at = -inf
        self._reading = asyncio.Lock()
        self._open: dict[str, tuple[GatewayRow, Gateway]] = {}
        self._retired: dict[Gateway, float] = {}
        self._from_variables: dict[str, GatewayRow] = {}
        if default := from_variables(settings):
            self._from_variables[DEFAULT_GATEWAY], self._open[DEFAULT_GATEWAY] = default[0], default

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for gateway in (*self._retired, *(it for _, it in self._open.values())):
            await gateway.close()

    async def rows(self, max_age: float = 0) -> dict[str, GatewayRow]:
        await self._read_since(time.monotonic() - max_age)
        return self._rows | self._from_variables

    async def row(self, gateway_id: str, max_age: float = FRESH_SECONDS) -> GatewayRow | None:
        """One that is known already is given while Postgres is away, unless `max_age` is 0."""
        if row := self._from_variables.get(gateway_id):
            return row
        max_age = max_age if gateway_id in self._rows else 0
        try:
            await self._read_since(time.monotonic() - max_age)
        except Unavailable:
            if not max_age:
                raise
        return self._rows.get(gateway_id)

    async def get(self, gateway_id: str, max_age: float = FRESH_SECONDS) -> Gateway:
        row = await self.row(gateway_id, max_age)
        return Undefined(NOT_DEFINED) if row is None else self.adapter_of(row)

    def adapter_of(self, row: GatewayRow) -> Gateway:
        made_for, gateway = self._open.get(row.id, (None, None))
        if gateway and made_for and made_for.sealed == row.sealed:  # Each PUT seals anew.
            return gateway
        if gateway is not None:
            self._retired[gateway] = time.monotonic()
        gateway = from_row(row, self.sealer)
        self._open[row.id] = row, gateway
        return gateway

    def verify_token(self, gateway_id: str) -> str | None:
        return self.sealer.token_for(f"verify token {gateway_id}")

    async def _read_since(self, since: float) -> None:
        if self._read_at > since:
            return
        async with self._reading:
            if self._read_at <= since:
                began = time.monotonic()
                self._rows = {it.id: it for it in await gateways.read_all(self._database)}
                self._read_at = began
                await self._close_unused(began)

    async def _close_unused(self, now: float) -> None:
        for deleted in self._open.keys() - self._rows.keys() - self._from_variables.keys():
            self._retired[self._open.pop(deleted)[1]] = now
        for gateway, since in list(self._retired.items()):
            if since + _RETIRED_FOR_SECONDS < now:
                del self._retired[gateway]
                await gateway.close()


def from_variables(settings: GatewaySettings) -> tuple[GatewayRow, Gateway] | None:
    """Raises `NoCertificates`, which stops a service at its start."""
    if not (settings.gateway_url and settings.gateway_key):
        return None
    row = GatewayRow(DEFAULT_GATEWAY, providers.DEFAULT_PROVIDER, settings.gateway_url)
    return row, _adapter(row, {"key": settings.gateway_key.get_secret_value()})


def from_row(row: GatewayRow, sealer: Sealer) -> Gateway:
    if row.provider not in providers.ABILITIES:
        return Undefined(f"Its provider, {row.provider}, is from a later release.")
    if (opened := sealer.opened(row.sealed or "")) is None:
        return Undefined(_NOT_OPENED)
    try:
        return _adapter(row, json.loads(opened))
    except NoCertificates as error:
        return Undefined(str(error))


def _adapter(row: GatewayRow, credentials: dict[str, Any]) -> Gateway:
    fields: dict[str, Any] = {"url": row.url, "business_account_id": row.business_account_id}
    fields |= {"provider": row.provider, **credentials}
    return providers.open_gateway(GatewayInput.model_construct(None, **fields))
