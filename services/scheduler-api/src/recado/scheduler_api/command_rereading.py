"""Keeps the commands that a database loses when it goes back, so that they are read again.

An offset is committed once its commands' events are in Kafka, from where a recovery gets them.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from recado.store import outbox, recovery
from recado.store.database import Database, Unavailable
from recado.usecases.plumbing.core import UseCase
from recado.usecases.plumbing.tx import Tx

_LOOK_SECONDS = 0.1


class Rereading:
    def __init__(self, database: Database, read_again: Callable[[], None]) -> None:
        self._database = database
        self._read_again = read_again
        # The database's `first_seq` while the records in hand were read. Each recovery raises it.
        self.first_seq: int | None = None
        self._is_open = False
        # An earlier answer must not come after a later one.
        self._looking = asyncio.Lock()

    async def until_open(self) -> None:
        """A cancel would be refused while the last moments are unread, and then be overtaken."""
        while not self._is_open:
            await self.look()
            await asyncio.sleep(0 if self._is_open else _LOOK_SECONDS)

    async def look(self) -> bool:
        """Returns whether all that was applied of the records in hand is still in the database."""
        with suppress(Unavailable):
            async with self._looking:
                state = await recovery.state(self._database)
            known, self.first_seq = self.first_seq, state.first_seq
            self._is_open = not state.is_unread
            if known in (None, state.first_seq):
                return state.is_checked
            self._read_again()
        return False

    async def may_commit(self) -> bool:
        with suppress(Unavailable):
            asked_at, is_relayed = await self._database.now(), False
            while not is_relayed:
                await asyncio.sleep(_LOOK_SECONDS)
                is_relayed = await outbox.has_relayed(self._database, asked_at)
            return await self.look()
        return False

    def in_order(self, use_case: UseCase[object]) -> UseCase[object]:
        """After a recovery, the command must wait for the lost ones before it."""
        first_seq = self.first_seq

        def checked(tx: Tx) -> None:
            use_case(tx)
            if tx.installation is None or tx.installation.first_seq != first_seq:
                raise Unavailable("it has gone back, so the commands are read again")

        return checked
