"""Brings the schema up to date with Alembic."""

from pathlib import Path

import asyncpg
from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, NullPool, text
from sqlalchemy.ext.asyncio import create_async_engine

from recado.store.database import CONNECT_SECONDS, Database


async def migrate(url: str) -> None:
    async with Database(url, name="migrate") as database:
        await database.now()
    engine = create_async_engine(
        "postgresql+asyncpg://",
        async_creator=lambda: asyncpg.connect(url, timeout=CONNECT_SECONDS),
        poolclass=NullPool,
    )
    async with engine.begin() as connection:
        # Two installs may run this at once.
        await connection.execute(text("SELECT pg_advisory_xact_lock(1, 2)"))
        await connection.run_sync(_upgrade)


def _upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    command.upgrade(config, "head")
