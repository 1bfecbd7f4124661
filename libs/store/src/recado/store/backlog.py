"""How far each partition of the commands topic has been applied."""

from datetime import datetime

from recado.store.database import Database
from recado.store.recovery import IS_CHECKED, Unchecked

# Whoever reads a partition records its progress every second.
UNREAD_AFTER_SECONDS = 3


async def record_progress(
    database: Database, offsets: dict[str, int], first_seq: int | None
) -> None:
    """An offset may be lower than the last, as in a topic that was made again.

    It is refused if the database may have gone back since it had that `first_seq`.
    """
    recorded = await database.fetch(
        f"""
        INSERT INTO partition_progress (source, applied)
        SELECT * FROM unnest($1::text[], $2::bigint[])
        WHERE (SELECT first_seq = $3 AND {IS_CHECKED} FROM installation) ORDER BY 1
        ON CONFLICT (source) DO UPDATE SET applied = excluded.applied, recorded_at = now()
        RETURNING true
        """,
        list(offsets),
        list(offsets.values()),
        first_seq,
    )
    if not recorded:
        raise Unchecked


async def forget_progress_past(database: Database, offsets: dict[str, int]) -> None:
    """The partitions are read again from these offsets, so nothing later counts as applied."""
    await database.fetch(
        """
        WITH again AS (SELECT * FROM unnest($1::text[], $2::bigint[]) again (source, applied)),
        tenants AS (
            DELETE FROM tenant_progress known USING again
            WHERE known.source = again.source AND known.applied > again.applied
        )
        UPDATE commands_topic SET applied_before = NULL WHERE EXISTS (
            SELECT FROM partition_progress known JOIN again USING (source)
            WHERE known.applied > again.applied
        )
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


async def record_caught_up(database: Database, at: datetime, ends: dict[str, int]) -> bool:
    """Records that every command from before `at` is applied or lost, and says whether that is so.

    `ends` has where each partition ended at that time. It is not so while some replica reads any
    other partition, as one does that still has the old prefix.
    """
    recorded = await database.fetch(
        f"""
        UPDATE commands_topic SET applied_before = greatest(applied_before, $1) WHERE NOT EXISTS (
            SELECT FROM unnest($2::text[], $3::bigint[]) ends (source, needed)
            FULL JOIN partition_progress USING (source)
            WHERE coalesce(applied, 0) < needed
            OR needed IS NULL AND recorded_at > now() - interval '{UNREAD_AFTER_SECONDS} seconds'
        )
        RETURNING true
        """,
        at,
        list(ends),
        list(ends.values()),
    )
    return bool(recorded)


async def is_caught_up(database: Database, until: datetime) -> bool:
    """Whether every command from before then is applied or lost."""
    return bool(await database.value("SELECT applied_before >= $1 FROM commands_topic", until))


async def swap_topic_id(database: Database, id: str) -> str | None:
    """Stores the id of the commands topic, and gives the one that was stored before."""
    before: str | None = await database.value(
        "UPDATE commands_topic SET id = $1 FROM commands_topic was RETURNING was.id", id
    )
    return before
