"""What the operator's commands read of all tenants at once."""

from collections.abc import Collection

from recado.domain.accounts.account import Account
from recado.domain.endpoints.endpoint import Endpoint
from recado.domain.tenants.settings import TenantSettings
from recado.store.database import Database
from recado.store.tables import ACCOUNTS, ENDPOINTS, SETTINGS
from recado.store.tenants import with_rows_in

_ACCOUNTS = """
    SELECT tenant, (SELECT state FROM account WHERE tenant = binding.tenant AND id = binding.id)
    FROM binding WHERE tenant = coalesce($1, tenant) AND owner IS NOT NULL ORDER BY tenant, id
"""
_ENDPOINTS = "SELECT tenant, state FROM endpoint WHERE is_on ORDER BY tenant, id"
# Only a tenant that has had an account has usage, or messages to a number.
_SETTINGS = f"""
    SELECT name, (SELECT state FROM settings WHERE tenant = name AND id = '')
    FROM ({with_rows_in("account")}) tenants WHERE name = coalesce($1, name) ORDER BY name
"""
_KNOWN = """
    SELECT contact FROM unnest($1::text[], $2::text[]) asked(tenant, contact)
    WHERE EXISTS (SELECT FROM message WHERE contact = asked.contact OFFSET 0)
    OR EXISTS (SELECT FROM opt_out WHERE tenant = asked.tenant AND id = asked.contact OFFSET 0)
    OR EXISTS (
        SELECT FROM contact_alias WHERE tenant = asked.tenant AND id = asked.contact OFFSET 0
    )
"""


async def accounts(database: Database, tenant: str | None) -> list[tuple[str, Account]]:
    return [(name, ACCOUNTS.decode(it)) for name, it in await database.fetch(_ACCOUNTS, tenant)]


async def endpoints_that_are_on(database: Database) -> list[tuple[str, Endpoint]]:
    return [(name, ENDPOINTS.decode(it)) for name, it in await database.fetch(_ENDPOINTS)]


async def settings(database: Database, tenant: str | None) -> dict[str, TenantSettings]:
    rows = await database.fetch(_SETTINGS, tenant)
    return {name: SETTINGS.decode(it) if it else TenantSettings() for name, it in rows}


async def contact_key(database: Database) -> bytes:
    return bytes(await database.value("SELECT contact_key FROM installation"))


async def known_among(database: Database, contacts: Collection[tuple[str, str]]) -> set[str]:
    """Each is a tenant and a contact's id there. Gives the ids that may have something to show."""
    rows = await database.fetch(_KNOWN, *zip(*contacts, strict=True)) if contacts else []
    return {row[0] for row in rows}
