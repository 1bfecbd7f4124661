"""Whole tenants: whether one exists, and deleting all that it has."""

from recado.domain import events as ev
from recado.store import batch, outbox, packing, recovery
from recado.store.database import Connection, Database
from recado.store.files import DELETE_OBJECTS
from recado.store.session import Session
from recado.store.tables import TENANTS_TABLES

# Each step jumps to the next tenant in the index, however many rows each has.
_IN_TABLE = """
    WITH RECURSIVE tenants(name) AS (
        SELECT '' COLLATE "C" UNION ALL
        SELECT (SELECT tenant FROM {} WHERE tenant > tenants.name ORDER BY tenant LIMIT 1)
        FROM tenants WHERE name IS NOT NULL
    )
    SELECT name FROM tenants WHERE name > ''
"""
_DELETE_OBJECTS = f"""
    WITH deleted AS (
        SELECT object_key FROM upload WHERE tenant = $1
        UNION ALL SELECT object_key FROM download WHERE tenant = $1
    ) {DELETE_OBJECTS}
"""

EXISTS = """
    SELECT EXISTS (SELECT FROM log WHERE tenant = $1)
        OR EXISTS (SELECT FROM tenant WHERE tenant = $1)
        OR EXISTS (SELECT FROM checkpoint WHERE tenant = $1)
"""


def with_rows_in(*tables: str) -> str:
    """The query for the tenants that have a row in any of these tables."""
    return " UNION ".join(f"({_IN_TABLE.format(table)})" for table in tables)


async def exists(database: Database, tenant: str) -> bool:
    return bool(await database.value(EXISTS, tenant))


async def erase(database: Database, tenant: str) -> dict[str, int]:
    """One transaction under the tenant's lock, so nothing is sent from what is half deleted.

    Returns how many rows each table had.
    """
    async with database.connection(None) as connection:
        await connection.execute("BEGIN; SET LOCAL enable_seqscan = on")
        await connection.execute(packing.LOCK_LOG, tenant)
        (session,) = await batch.lock(connection, [tenant], Session, wait=True)
        await recovery.require_checked(connection)
        deleted = await delete_rows(connection, tenant)
        session.log(ev.TenantErased(), tenant)
        await connection.execute(
            "INSERT INTO outbox (position, tenant, contents, events) VALUES ($1, $2, '{}', $3)",
            session.position,
            tenant,
            outbox.row_of(session)[1],
        )
        await batch.commit(connection, [session])
    return deleted


async def delete_rows(connection: Connection, tenant: str) -> dict[str, int]:
    deleted = {}
    await connection.execute(_DELETE_OBJECTS, tenant)
    for table in TENANTS_TABLES:
        status = await connection.execute(f"DELETE FROM {table} WHERE tenant = $1", tenant)
        deleted[table] = int(status.split()[-1])
    return deleted
