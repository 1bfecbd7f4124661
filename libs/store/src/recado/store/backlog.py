"""How far each partition of the commands topic has been applied."""

from recado.store import keys
from recado.store.database import Database

_RECORD = """
    INSERT INTO {0} AS known ({1}, applied)
    SELECT * FROM unnest($1::text[], $2::bigint[]) ORDER BY 1
    ON CONFLICT ({1}) DO UPDATE SET applied = greatest(known.applied, excluded.applied)
"""


async def record_progress(database: Database, offsets: dict[str, int]) -> None:
    sql = _RECORD.format("command_progress", "source")
    await database.fetch(sql, list(offsets), list(offsets.values()))


async def record_tenants_progress(database: Database, offsets: dict[tuple[str, str], int]) -> None:
    """By tenant and source, for a tenant whose commands are ahead of the rest of a partition."""
    row_keys = [keys.part(tenant) + source for tenant, source in offsets]
    await database.fetch(_RECORD.format("tenant_progress", "key"), row_keys, list(offsets.values()))
