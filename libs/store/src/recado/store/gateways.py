"""The table `gateway`. It is the installation's, so no tenant's log has it."""

from datetime import datetime

from msgspec import Struct

from recado.contracts.gateways import Provider
from recado.store.database import Database

_ALL = "SELECT id, provider, url, business_account_id, only_for, sealed, verified_at FROM gateway"
# Another business account has a webhook of its own to set up.
_PUT = """
    INSERT INTO gateway AS old VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE
    SET (provider, url, business_account_id, only_for, sealed) = ($2, $3, $4, $5, $6),
        verified_at = CASE WHEN old.business_account_id = $4 THEN old.verified_at END
"""
_BOUND = "SELECT gateway, count(*) FROM binding WHERE gateway IS NOT NULL GROUP BY 1"
_HAS_OTHERS = "SELECT EXISTS (SELECT FROM binding WHERE gateway = $1 AND tenant <> $2)"


class GatewayRow(Struct, frozen=True):
    """`sealed` has its credentials. One that the operator's variables define has none."""

    id: str
    provider: Provider
    url: str
    business_account_id: str | None = None
    only_for: str | None = None
    sealed: str | None = None
    verified_at: datetime | None = None


async def read_all(database: Database) -> list[GatewayRow]:
    return [GatewayRow(*row) for row in await database.fetch(_ALL)]


async def put(database: Database, it: GatewayRow) -> None:
    values = it.provider, it.url, it.business_account_id, it.only_for, it.sealed
    await database.fetch(_PUT, it.id, *values)


async def delete(database: Database, gateway: str) -> None:
    await database.fetch("DELETE FROM gateway WHERE id = $1", gateway)


async def record_verified(database: Database, gateway: str) -> None:
    await database.fetch("UPDATE gateway SET verified_at = now() WHERE id = $1", gateway)


async def account_counts(database: Database) -> dict[str, int]:
    return {row[0]: row[1] for row in await database.fetch(_BOUND)}


async def missing(database: Database) -> list[str]:
    """Those that accounts name, and that the table lacks."""
    stored = {it.id for it in await read_all(database)}
    return sorted((await account_counts(database)).keys() - stored)


async def has_other_tenants(database: Database, gateway: str, tenant: str) -> bool:
    return bool(await database.value(_HAS_OTHERS, gateway, tenant))
