"""Reads what the checks other than that of Postgres need from the database."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import asyncpg
from pydantic import SecretStr

from recado.cli.doctor.finding import Finding
from recado.store.address import UnusableUrl
from recado.store.database import Database, Unavailable
from recado.store.server import describe, known_revisions

T = TypeVar("T")

UNREAD = Finding("skip", "Not checked: Postgres must be mended first.")


async def read(url: SecretStr, question: Callable[[Database], Awaitable[T]]) -> T | None:
    """None for a fault that the check of Postgres reports."""
    try:
        async with Database(url.get_secret_value(), name="doctor", needs_tables=False) as database:
            server = await describe(database)
            if server.is_half_migrated or server.revision != known_revisions()[0]:
                return None
            return await question(database)
    except (Unavailable, UnusableUrl, ValueError, asyncpg.InsufficientPrivilegeError):
        return None
