"""Finds bound accounts across the tenants, for webhooks, checks and the operator."""

from datetime import datetime

from recado.domain.accounts.account import Account
from recado.domain.gateway import Instance
from recado.store.database import Database, Reader
from recado.store.tables import ACCOUNTS

_OF_GATEWAY = """
    SELECT tenant, (SELECT state FROM account WHERE tenant = binding.tenant AND id = binding.id)
    FROM binding WHERE gateway = $1
"""
_OF_INSTANCES = f"{_OF_GATEWAY} AND instance = ANY($2::text[])"
_IN_PHASE = """
    SELECT tenant, (SELECT state FROM account WHERE tenant = binding.tenant AND id = binding.id)
    FROM binding WHERE phase >= $1 AND phase < $2
"""
_IN_NEED_OF_A_CHECK = """
    SELECT tenant, (SELECT state FROM account WHERE tenant = bound.tenant AND id = bound.id) FROM (
        SELECT tenant, id FROM account WHERE pause_reason = 'gateway_unreachable'
        UNION SELECT tenant, id FROM binding WHERE changed_at >= $1 AND (phase IS NOT NULL) IS TRUE
    ) bound
"""
_RECOVERING = "SELECT tenant, state FROM account WHERE pause_reason = 'recovering'"
_IDS = "SELECT tenant, id FROM binding WHERE tenant = coalesce($1, tenant) AND phase IS NOT NULL"


async def of_instance(database: Database, place: Instance) -> tuple[str, Account] | None:
    return next(iter(await of_gateway(database, place.gateway, [place.name])), None)


async def of_gateway(
    database: Database, gateway: str, instances: list[str] | None = None
) -> list[tuple[str, Account]]:
    if instances is None:
        return await _accounts(database, _OF_GATEWAY, gateway)
    return await _accounts(database, _OF_INSTANCES, gateway, instances)


async def in_phase(database: Database, start: float, stop: float) -> list[tuple[str, Account]]:
    """The accounts whose fixed phase, a fraction from 0 to 1, lies in [start, stop)."""
    return await _accounts(database, _IN_PHASE, int(start * 2**32), int(stop * 2**32))


async def in_need_of_a_check(database: Database, since: datetime) -> list[tuple[str, Account]]:
    """Those that an outage of the gateway holds, and those that were bound since then."""
    return await _accounts(database, _IN_NEED_OF_A_CHECK, since)


async def is_any_recovering(database: Database) -> bool:
    return bool(await database.value(f"SELECT EXISTS ({_RECOVERING})"))


async def recovering(database: Database) -> list[tuple[str, Account]]:
    """Those with a queue come first."""
    return await _accounts(database, f"{_RECOVERING} ORDER BY due_at")


async def ids(database: Reader, tenant: str | None) -> list[tuple[str, str]]:
    return list(map(tuple, await database.fetch(_IDS, tenant)))


async def _accounts(database: Database, sql: str, *args: object) -> list[tuple[str, Account]]:
    return [(tenant, ACCOUNTS.decode(state)) for tenant, state in await database.fetch(sql, *args)]
