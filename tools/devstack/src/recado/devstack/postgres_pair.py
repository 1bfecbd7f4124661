"""A Postgres primary with an asynchronous standby, which can fall behind and take over."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import asyncpg

from recado.devstack.errors import StackError
from recado.devstack.postgres import LocalPostgres
from recado.devstack.process import POLL_SECONDS, together
from recado.devstack.state import HOST

_PATIENCE_SECONDS = 120
# A standby that was frozen or slow must still find the WAL that it lacks.
_SETTINGS = {"wal_keep_size": "1GB"}


class PostgresPair:
    """Two servers that swap roles at each failover. `url` names both, and finds the primary.

    A failover that loses commits is `cut_off_standby`, some writes, and `fail_over`. After
    `rebuild_standby` it can be repeated.
    """

    def __init__(self, directory: Path, settings: Mapping[str, str] | None = None) -> None:
        settings = {**_SETTINGS, **(settings or {})}
        self.primary = LocalPostgres(directory, settings)
        self.standby = LocalPostgres(directory, settings, "postgres-2")
        self.processes = [self.primary.process, self.standby.process]
        first, second = (f"{HOST}:{server.port}" for server in (self.primary, self.standby))
        both = self.primary.url.replace(first, f"{first},{second}")
        self.url = f"{both}?target_session_attrs=read-write"

    async def start(self) -> None:
        await self.primary.start()
        await self.rebuild_standby()

    async def stop(self) -> None:
        await together(self.primary.stop(), self.standby.stop())

    async def catch_up(self) -> None:
        """Waits until the standby has all that the primary has committed so far."""
        position = await _ask(self.primary, "SELECT pg_current_wal_flush_lsn()::text")
        await _until(self.standby, f"SELECT pg_last_wal_replay_lsn() >= '{position}'")

    async def cut_off_standby(self) -> None:
        """The standby keeps what was committed before this call, and gets nothing after it."""
        await self.catch_up()
        # A frozen receiver would still find WAL in its socket, so the stream itself is ended.
        await _ask(self.standby, "ALTER SYSTEM SET primary_conninfo = ''")
        await _ask(self.standby, "SELECT pg_reload_conf()")
        await _until(self.standby, "SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)")

    async def fail_over(self) -> None:
        """SIGKILLs the primary, and returns when the standby takes writes in its place."""
        await self.primary.process.kill()
        if not await _ask(self.standby, f"SELECT pg_promote(true, {_PATIENCE_SECONDS})"):
            raise StackError(f"The standby was not promoted: see {self.standby.process.log_path}.")
        self.primary, self.standby = self.standby, self.primary

    async def rebuild_standby(self) -> None:
        """Makes the other server a new copy of the primary, and waits until it follows."""
        await self.standby.start_as_standby(self.primary)
        await _until(self.standby, "SELECT status = 'streaming' FROM pg_stat_wal_receiver")


async def _ask(server: LocalPostgres, statement: str) -> Any:
    connection = await asyncpg.connect(server.url, ssl=False)
    try:
        return await connection.fetchval(statement)
    finally:
        await connection.close()


async def _until(server: LocalPostgres, condition: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not await _ask(server, condition):
        if time.monotonic() > deadline:
            log = server.process.log_path
            raise StackError(f"`{condition}` was not true in {_PATIENCE_SECONDS} s: see {log}.")
        await asyncio.sleep(POLL_SECONDS)
