"""What Postgres says of itself, for `recado doctor`."""

import os
import time
from pathlib import Path

import asyncpg
from alembic.script import ScriptDirectory
from msgspec import Struct

from recado.store.database import ANSWER_SECONDS, Database
from recado.store.tables import PROJECTIONS

_NAMES = ["fsync", "synchronous_commit", "server_encoding", "enable_seqscan"]
_WRITTEN_TABLES = ["log", "content", "checkpoint", "outbox", *(table.name for table in PROJECTIONS)]
_WRITTEN_TABLES += ["installation", "recovery", "missing_event"]
_WRITTEN_TABLES += ["notifier", "endpoint_progress", "endpoint_retry", "endpoint_attempt"]
_TRIAL_BYTES = 256 * 1024


class Server(Struct, frozen=True):
    version: int
    is_standby: bool
    # As a new session has them, before recado sets its own.
    settings: dict[str, str]
    revision: str | None
    is_half_migrated: bool
    is_pooled: bool
    pooler_keeps_statements: bool


async def describe(database: Database) -> Server:
    async with database.connection() as connection:
        await connection.execute("BEGIN READ ONLY")
        ((is_standby, pid, is_migrated, is_half_migrated, renamed),) = await connection.fetch(
            """
            SELECT pg_is_in_recovery(), pg_backend_pid(),
                   to_regclass('alembic_version') IS NOT NULL,
                   to_regclass('migration_step') IS NOT NULL,
                   EXISTS (SELECT FROM pg_prepared_statements WHERE name LIKE 'PGBOUNCER%')
            """
        )
        settings = await connection.fetch(
            "SELECT name, reset_val FROM pg_settings WHERE name = ANY($1)", _NAMES
        )
        revision = None
        if is_migrated:
            revision = await connection.fetchval("SELECT version_num FROM alembic_version")
        await connection.execute("COMMIT")
        return Server(
            version=connection.get_server_version().major,
            is_standby=is_standby,
            settings={row[0]: row[1] for row in settings},
            revision=revision,
            is_half_migrated=is_half_migrated,
            # A pooler greets its clients with a process id of its own making.
            is_pooled=pid != connection.get_server_pid(),
            pooler_keeps_statements=renamed,
        )


async def try_a_write(database: Database) -> None:
    """Commits a write that leaves nothing behind. Raises `Unavailable` with Postgres's reason.

    A write to an old table may fit in its free space, so this fills a new table and drops it.
    Only a commit waits for the disk and for a synchronous standby, so it does not roll back.
    """
    table = f"recado_trial_{os.urandom(8).hex()}"
    async with database.connection(ANSWER_SECONDS) as connection:
        await connection.execute("BEGIN; SELECT pg_current_xact_id()")
        # The services' role may lack the right to make one kind of table, or both.
        for kind in ("TABLE", "TEMPORARY TABLE"):
            try:
                await connection.execute(f"SAVEPOINT trial; CREATE {kind} {table} (noise bytea)")
            except (asyncpg.InsufficientPrivilegeError, asyncpg.InvalidSchemaNameError):
                await connection.execute("ROLLBACK TO trial")
                continue
            await connection.execute(f"INSERT INTO {table} VALUES ($1)", os.urandom(_TRIAL_BYTES))
            await connection.execute(f"DROP TABLE {table}")
            break
        await connection.execute("COMMIT")


async def tables_closed_to_writes(database: Database) -> list[str]:
    rows = await database.fetch(
        """
        SELECT DISTINCT name FROM unnest($1::text[]) name,
                                  unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) privilege
        WHERE NOT has_table_privilege(to_regclass(name), privilege) ORDER BY name
        """,
        _WRITTEN_TABLES,
    )
    return [row[0] for row in rows]


async def clock_lead(database: Database) -> float:
    """The seconds by which this process's clock is certainly ahead of Postgres's, or behind it."""
    before = time.time()
    theirs = (await database.now()).timestamp()
    return max(before - theirs, 0) + min(time.time() - theirs, 0)


def known_revisions() -> list[str]:
    """Newest first."""
    scripts = ScriptDirectory(Path(__file__).with_name("migrations"))
    return [script.revision for script in scripts.walk_revisions()]
