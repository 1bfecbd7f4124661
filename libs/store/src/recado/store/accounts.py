"""Finds bound accounts across the tenants, for webhooks, checks and the operator."""

from datetime import datetime

from recado.domain.accounts.account import Account
from recado.store.database import Database
from recado.store.tables import ACCOUNTS

_WITH_STATES = """
    SELECT tenant, (SELECT state FROM account WHERE tenant = bound.tenant AND id = bound.id)
    FROM ({}) bound
"""


async def _accounts(database: Database, bound: str, *args: object) -> list[tuple[str, Account]]:
    rows = await database.fetch(_WITH_STATES.format(bound), *args)
    return [(tenant, ACCOUNTS.decode(state)) for tenant, state in rows]


async def of_instance(database: Database, instance: str) -> tuple[str, Account] | None:
    bound = "SELECT tenant, id FROM binding WHERE instance = $1"
    return next(iter(await _accounts(database, bound, instance)), None)


async def in_phase(database: Database, start: float, stop: float) -> list[tuple[str, Account]]:
    """The accounts whose fixed phase, a fraction from 0 to 1, lies in [start, stop)."""
    bound = "SELECT tenant, id FROM binding WHERE phase >= $1 AND phase < $2"
    return await _accounts(database, bound, int(start * 2**32), int(stop * 2**32))


async def in_need_of_a_check(
    database: Database, bound_since: datetime
) -> list[tuple[str, Account]]:
    """Those that an outage of the gateway holds, and those that were bound a moment ago."""
    bound = """
        SELECT tenant, id FROM account WHERE pause_reason = 'gateway_unreachable'
        UNION SELECT tenant, id FROM binding WHERE changed_at >= $1 AND phase + 0 IS NOT NULL
    """
    return await _accounts(database, bound, bound_since)


async def ids(database: Database, tenant: str | None) -> list[tuple[str, str]]:
    rows = await database.fetch(
        "SELECT tenant, id FROM binding WHERE tenant = coalesce($1, tenant) AND phase IS NOT NULL",
        tenant,
    )
    return [(row[0], row[1]) for row in rows]
