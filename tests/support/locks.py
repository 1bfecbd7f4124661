from contextlib import asynccontextmanager

import asyncpg


@asynccontextmanager
async def locked(database_url, *tenant_ids):
    """Holds the tenants' locks, as a repair by `recado replay` does."""
    connection = await asyncpg.connect(database_url)
    try:
        for tenant_id in tenant_ids:
            await connection.execute("SELECT pg_advisory_lock(hashtextextended($1, 0))", tenant_id)
        yield
    finally:
        await connection.close()
