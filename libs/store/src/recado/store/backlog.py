"""How far each partition of the commands topic has been applied."""

from recado.store.database import Database


async def record_progress(database: Database, offsets: dict[str, int]) -> None:
    await database.fetch(
        """
        INSERT INTO command_progress AS known (source, applied)
        SELECT * FROM unnest($1::text[], $2::bigint[]) ORDER BY 1
        ON CONFLICT (source) DO UPDATE SET applied = greatest(known.applied, excluded.applied)
        """,
        list(offsets),
        list(offsets.values()),
    )
