"""Brings the schema up to date with Alembic."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from sqlalchemy import Connection, NullPool, text
from sqlalchemy.ext.asyncio import create_async_engine

from recado.store.connecting import connect
from recado.store.database import Database
from recado.store.replay import rebuild_in_place


async def migrate(url: str, revision: str = "head") -> None:
    async with Database(url, name="migrate") as database:
        await database.now()
    engine = create_async_engine(
        "postgresql+asyncpg://",
        async_creator=lambda: connect(url),
        poolclass=NullPool,
    )
    async with engine.begin() as connection:
        # Two installs may run this at once.
        await connection.execute(text("SELECT pg_advisory_xact_lock(1, 2)"))
        if await connection.run_sync(_upgrade, revision):
            # The projections' shape follows the code, so they are made again from the log.
            raw: Any = (await connection.get_raw_connection()).driver_connection
            await rebuild_in_place(raw)


def _upgrade(connection: Connection, revision: str) -> bool:
    """Returns whether it changed the format of an existing database."""
    before = MigrationContext.configure(connection).get_current_revision()
    config = Config(attributes={"connection": connection})
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    command.upgrade(config, revision)
    return before not in (None, MigrationContext.configure(connection).get_current_revision())
