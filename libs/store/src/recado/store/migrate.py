"""Brings the schema up to date with Alembic, and then the rows."""

from pathlib import Path

import stamina
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from sqlalchemy import Connection, NullPool, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine

from recado.store.connecting import connect
from recado.store.database import Database
from recado.store.migrations import from_format_1
from recado.store.migrations.from_format_1 import Progress
from recado.store.server import known_revisions

_TRIES = 5
_DEADLOCK = "40P01"


class NewerTables(Exception):
    """A later release has migrated the database further than this one knows."""


async def migrate(url: str, revision: str = "head", progress: Progress = lambda *_: None) -> None:
    async with Database(url, name="migrate", needs_tables=False) as database:
        await database.now()
        await _change_schema(url, revision)
        if revision != "1":
            async with database.connection(None) as connection:
                await from_format_1.convert(connection, progress)


async def _change_schema(url: str, revision: str) -> None:
    engine = create_async_engine(
        "postgresql+asyncpg://", async_creator=lambda: connect(url), poolclass=NullPool
    )
    async for attempt in stamina.retry_context(_is_deadlock, attempts=_TRIES, timeout=None):
        with attempt:
            async with engine.begin() as connection:
                await connection.execute(text(from_format_1.LOCK))
                await connection.run_sync(_upgrade, revision)


def _is_deadlock(error: BaseException) -> bool:
    """Services that are still running take their tables' locks in another order."""
    return isinstance(error, DBAPIError) and getattr(error.orig, "sqlstate", None) == _DEADLOCK


def _upgrade(connection: Connection, revision: str) -> None:
    present = MigrationContext.configure(connection).get_current_revision()
    if present not in (None, *known_revisions()):
        raise NewerTables(present)
    config = Config(attributes={"connection": connection})
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    command.upgrade(config, revision)
