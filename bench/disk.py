"""How much of Postgres's disk the tables take, apart from what is deleted within days anyway."""

from typing import Any

PASSING = ("frame", "answer", "outbox")
_GROWING_TABLES = """
    SELECT string_agg(tablename, ', ') FROM pg_tables
    WHERE schemaname = current_schema AND tablename <> 'installation'
"""
_SIZES = """
    SELECT relname, pg_total_relation_size(oid) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
"""


async def sizes(connection: Any, *, compacted: bool = False) -> dict[str, int]:
    """With their indexes. `compacted` leaves out the free space, which later rows would fill."""
    if compacted:
        # Rewriting `installation` looks like a restore, and would stop writes for a moment.
        await connection.execute(f"VACUUM FULL {await connection.fetchval(_GROWING_TABLES)}")
    return dict(await connection.fetch(_SIZES))


def grown(before: dict[str, int], after: dict[str, int], messages: int) -> dict[str, float]:
    """The bytes for each message, by table."""
    return {name: (size - before[name]) / messages for name, size in after.items()}


def kept_for_good(by_table: dict[str, float]) -> float:
    return sum(size for name, size in by_table.items() if name not in PASSING)
