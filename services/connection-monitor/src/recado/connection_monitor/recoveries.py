"""Settles and releases the accounts that are held as `recovering`.

Their histories are read twice. The first read tells which messages can still be cancelled, and lets
the commands go on. The second finds the sends of commands that have been read again since.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from recado.domain.recovery.last_moments import has_due
from recado.domain.recovery.recovery import Recovery
from recado.runtime.background import Background
from recado.store import accounts, backlog, recovery
from recado.store.database import Unavailable
from recado.store.recovery import UNREAD_SECONDS, State
from recado.store.shares import Shares
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core
from recado.usecases.recovery.settling import read_first, settle

# The gateway stores a send a moment after it, and senders report their calls meanwhile.
READ_AFTER = timedelta(seconds=0.5)
SETTLE_AFTER = timedelta(seconds=2)
# Nothing waits longer than this for the commands to be read again, or for a history that fails.
PATIENCE = timedelta(seconds=UNREAD_SECONDS + 5)


class Recoveries:
    def __init__(self, core: Core, gateways: Gateways, concurrency: int) -> None:
        self._core = core
        self._gateways = gateways
        self._slots = defaultdict[str, Shares](lambda: Shares(concurrency))
        self._running = Background[tuple[str, str]]("settle", Unavailable)
        self.stop = self._running.stop

    async def settle_held_accounts(self) -> None:
        database = self._core.database
        with suppress(Unavailable):
            state = await recovery.state(database)
            if state.awaits_operator or not state.is_checked:
                return
            if not (state.is_unread or await accounts.is_any_recovering(database)):
                return
            if (found := await recovery.latest(database)) is None:
                return
            if state.is_unread and state.now >= state.opened_at + READ_AFTER:
                await self._read_all(state, found)
            elif state.now >= state.opened_at + SETTLE_AFTER:
                await self._settle_all(state, found)

    async def _read_all(self, state: State, found: Recovery) -> None:
        reading = Background[tuple[str, str]]("read_lost_sends", Unavailable)
        try:
            for tenant, it in await accounts.recovering(self._core.database):
                if has_due(it, state.now):
                    work = partial(read_first, self._core, self._gateways, tenant, it, found)
                    run = partial(self._in_turn, tenant, it.gateway, work)
                    reading.start((tenant, it.id), run, tenant=tenant, account=it.id)
            await reading.wait(UNREAD_SECONDS)
        finally:
            reading.stop()  # What this read misses, the second finds.
        await recovery.mark_read(self._core.database, state.first_seq)

    async def _settle_all(self, state: State, found: Recovery) -> None:
        core, patient = self._core, state.now < state.opened_at + PATIENCE
        if patient and not await backlog.is_caught_up(core.database, state.opened_at):
            return  # A lost command may cancel a message, or make one that has already left.
        for tenant, it in await accounts.recovering(core.database):
            work = partial(settle, core, self._gateways, tenant, it, found, patient=patient)
            run = partial(self._in_turn, tenant, it.gateway, work)
            self._running.start((tenant, it.id), run, tenant=tenant, account=it.id)

    async def _in_turn(
        self, tenant: str, gateway: str, work: Callable[[], Awaitable[object]]
    ) -> None:
        async with self._slots[gateway].taken(tenant):
            await work()
