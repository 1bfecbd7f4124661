"""Whether each gateway answers, and takes its credentials."""

import asyncio
from collections.abc import AsyncIterator

from recado.cli.doctor.finding import Finding
from recado.cli.doctor.reading import UNREAD, read
from recado.contracts.gateways import DEFAULT_GATEWAY
from recado.gateways.interface import Gateway
from recado.gateways.transport import NoCertificates
from recado.gateways.undefined import Undefined
from recado.runtime.settings import DatabaseSettings, GatewaySettings
from recado.store import gateways
from recado.store.database import Database
from recado.usecases.gateways.registry import NOT_DEFINED, from_row, from_variables
from recado.usecases.plumbing.sealing import Sealer

_WHERE_IT_IS_SET = "RECADO_GATEWAY_URL and RECADO_GATEWAY_KEY define it."


class Settings(DatabaseSettings, GatewaySettings):
    pass


async def check_default(settings: GatewaySettings) -> AsyncIterator[Finding]:
    try:
        default = from_variables(settings)
    except NoCertificates as error:
        yield Finding("FAIL", str(error))
    else:
        for level, text in await _examine(DEFAULT_GATEWAY, default[1]) if default else ():
            yield Finding(level, text if level == "ok" else f"{text} {_WHERE_IT_IS_SET}")


async def check_named(settings: Settings) -> AsyncIterator[Finding]:
    async def those_stored_or_used(database: Database) -> dict[str, Gateway]:
        sealer, missing = Sealer(settings.secrets_key), await gateways.missing(database)
        stored = {it.id: from_row(it, sealer) for it in await gateways.read_all(database)}
        return dict.fromkeys(missing, Undefined(NOT_DEFINED)) | stored

    named = await read(settings.database_url, those_stored_or_used)
    if named is None:
        yield UNREAD
        return
    if settings.gateway_url:
        named.pop(DEFAULT_GATEWAY, None)
    if not named and settings.gateway_url:
        yield Finding("ok", "None is defined through the API.")
    elif not named:
        yield Finding("warn", "There is none, so no WhatsApp message can leave. PUT a gateway.")
    for findings in await asyncio.gather(*(_examine(it, named[it]) for it in sorted(named))):
        for finding in findings:
            yield finding


async def _examine(name: str, gateway: Gateway) -> list[Finding]:
    async with gateway:
        return [Finding(level, f"{name}: {text}") for level, text in await gateway.examine()]
