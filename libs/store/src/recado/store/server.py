"""What Postgres says of itself, for `recado doctor`."""

from pathlib import Path

from alembic.script import ScriptDirectory
from msgspec import Struct

from recado.store.database import Database

_NAMES = ["fsync", "synchronous_commit", "server_encoding", "enable_seqscan"]


class Server(Struct, frozen=True):
    version: int
    is_standby: bool
    # As a new session has them, before recado sets its own.
    settings: dict[str, str]
    revision: str | None
    is_pooled: bool
    pooler_keeps_statements: bool


async def describe(database: Database) -> Server:
    async with database.connection() as connection:
        await connection.execute("BEGIN READ ONLY")
        ((is_standby, pid, is_migrated, renamed),) = await connection.fetch(
            """
            SELECT pg_is_in_recovery(), pg_backend_pid(),
                   to_regclass('alembic_version') IS NOT NULL,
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
            # A pooler greets its clients with a process id of its own making.
            is_pooled=pid != connection.get_server_pid(),
            pooler_keeps_statements=renamed,
        )


def known_revisions() -> list[str]:
    """Newest first."""
    scripts = ScriptDirectory(Path(__file__).with_name("migrations"))
    return [script.revision for script in scripts.walk_revisions()]
