"""A consistent read of one tenant, which takes no lock."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from recado.domain.stored import replace
from recado.store.batch import NewSession, S
from recado.store.database import BEGIN_READING, Connection, Database
from recado.store.loading import load
from recado.store.session import NotLoaded
from recado.store.tables import ACCOUNTS

T = TypeVar("T")


class Snapshot(Generic[S]):
    def __init__(self, connection: Connection, session: S) -> None:
        self.connection = connection
        self.session = session
        self.tenant = session.tenant_id

    async def read(self, use_case: Callable[[S], T]) -> T:
        mark = self.session.mark()
        while True:
            try:
                return use_case(self.session)
            except NotLoaded:
                self.session.undo_to(mark)
                await load(self.connection, [self.session])
                if not self.session.is_checked:
                    self._show_as_recovering()

    def _show_as_recovering(self) -> None:
        """Nothing can be sent yet, and the hold itself cannot be written yet either."""
        accounts = self.session.stored[ACCOUNTS]
        for account in filter(None, accounts.values()):
            if "recovering" not in account.holds:
                accounts[account.id] = replace(account, holds=("recovering", *account.holds))


@asynccontextmanager
async def snapshot(
    database: Database, tenant: str, new_session: NewSession[S]
) -> AsyncIterator[Snapshot[S]]:
    async with database.connection(tenant=tenant) as connection:
        await connection.execute(BEGIN_READING)
        now = await connection.fetchval("SELECT clock_timestamp()")
        yield Snapshot(connection, new_session(tenant, 0, now, time.monotonic()))
        await connection.execute("COMMIT")
