"""How far each partition of the commands topic has been applied."""

from recado.store.database import Database


async def record_progress(database: Database, offsets: dict[str, int]) -> None:
    await database.fetch(
        """
        INSERT INTO partition_progress AS known (source, applied)
        SELECT * FROM unnest($1::text[], $2::bigint[]) ORDER BY 1
        ON CONFLICT (source) DO UPDATE SET applied = greatest(known.applied, excluded.applied)
        """,
        list(offsets),
        list(offsets.values()),
    )


async def record_tenants_progress(database: Database, offsets: dict[tuple[str, str], int]) -> None:
    """By tenant and source, for a tenant whose commands are ahead of the rest of a partition."""
    await database.fetch(
        """
        INSERT INTO tenant_progress AS known (tenant, source, applied)
        SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[]) ORDER BY 1, 2
        ON CONFLICT (tenant, source)
        DO UPDATE SET applied = greatest(known.applied, excluded.applied)
        """,
        [tenant for tenant, _ in offsets],
        [source for _, source in offsets],
        list(offsets.values()),
    )
