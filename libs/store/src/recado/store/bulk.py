"""A write too large to hold a tenant's lock for: rows first, then one short locked step."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from recado.store import batch, log, packing, recovery
from recado.store.batch import NewSession, S
from recado.store.database import Connection, Database
from recado.store.rates import Rates
from recado.store.writing import write

T = TypeVar("T")


class Bulk(Generic[S]):
    """One transaction, so nobody sees its rows before `accept`, and a failure leaves none."""

    def __init__(
        self, connection: Connection, rates: Rates, tenant: str, new_session: NewSession[S]
    ) -> None:
        self.connection = connection
        self._rates = rates
        self._tenant = tenant
        self._new_session = new_session
        self._positions: list[int] = []

    async def add(self, create: Callable[[S], None]) -> None:
        """`create` runs without the lock, so it may read nothing and only make new rows."""
        (session,) = await batch.without_lock(self.connection, [self._tenant], self._new_session)
        create(session)
        self._positions.append(session.position)
        await self._rates.pace(self._tenant, await write(self.connection, [session]))

    async def accept(self, use_case: Callable[[S], tuple[T, bool]]) -> T:
        """Runs under the lock. The use case gives its result, and whether to keep it all."""
        connection = self.connection
        session, outcome = await batch.run_alone(
            connection, self._tenant, self._new_session, use_case
        )
        result, keep = outcome
        if keep:
            await log.commit_late(connection, self._tenant, self._positions, session.position)
            await batch.commit(connection, [session])
        return result


@asynccontextmanager
async def bulk(
    database: Database, tenant: str, new_session: NewSession[S]
) -> AsyncIterator[Bulk[S]]:
    async with database.bulk_transaction(tenant) as connection:
        await recovery.require_checked(connection)
        await packing.hold_off(connection, tenant)
        yield Bulk(connection, database.bulk_bytes, tenant, new_session)
