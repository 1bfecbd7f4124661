"""Runs use cases in batches. Whatever queues up during one transaction shares the next."""

import asyncio
import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import Generic, Literal, TypeVar

import asyncpg

from recado.contracts.limits import MIB
from recado.store import batch
from recado.store.batch import NewSession, S
from recado.store.database import BEGIN_LOCKING, LOCK_SECONDS, Database, Unavailable
from recado.store.loading import TooHeavy
from recado.store.turns import TURN_BYTES, Backlog, Call, fail

T = TypeVar("T")
# Each pool runs a fixed number of transactions at a time.
Pool = Literal["light", "heavy", "waiting"]
Turns = dict[Backlog[S], list[Call[S]]]

# A batch is filled to this weight, and given up at twice as much.
BATCH_BYTES = 2 * MIB
# Each takes a slot in Postgres's lock table, which holds 6,400 by default.
TENANTS_PER_BATCH = 256
# With two heavy transactions, Python works on one while Postgres works on the other.
TRANSACTIONS: dict[Pool, int] = {"light": 1, "heavy": 2, "waiting": 2}
_ALONE_SECONDS = 2
# Tenants that wait together wait for each other's locks too, and give that up after this long.
_BEGIN_WAITING_TOGETHER = f"{BEGIN_LOCKING}; SET LOCAL lock_timeout = '1s'"
# Pauses end at multiples of this, so that the tenants who try again share one transaction.
_PAUSE_STEP_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 0.2


class Runner(Generic[S]):
    """Tenants take turns, and each turn is bounded, so that none delays the others for long.

    Tenants with little to do share the light pool, and the rest share the heavy pool. Neither
    waits for a lock. The tenants whose locks other processes hold get in line for the waiting pool,
    and meanwhile try again after each pause. Those with little to do wait together, but only
    briefly. With a transaction each, a busy system would fall ever further behind.
    """

    def __init__(
        self, database: Database, new_session: NewSession[S], committed: Callable[[S], None]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._database = database
        self._new_session = new_session
        self._committed = committed
        self._backlogs: dict[str, Backlog[S]] = {}
        # The backlogs that are in no transaction and no pause, the longest waiting first.
        self._ready: dict[Backlog[S], None] = {}
        # Those whose locks were taken, each with the timer that ends its pause.
        self._in_line: dict[Backlog[S], asyncio.TimerHandle] = {}
        # The emptied backlogs of heavy tenants, kept for what they have learnt.
        self._idle: dict[str, Backlog[S]] = {}
        # The tenant that came last, and since when no other has come.
        self._latest, self._alone_since = "", 0.0
        self._pools: dict[Pool, set[object]] = {pool: set() for pool in TRANSACTIONS}
        self._will_dispatch = False

    def run(
        self,
        tenant: str,
        use_case: Callable[[S], T],
        sequence: Hashable | None = None,
        load_ahead: Callable[[S], None] | None = None,
    ) -> asyncio.Future[T]:
        """The future raises what the use case raised, or `Unavailable`."""
        call = Call(use_case, sequence, load_ahead)
        call.future, call.has_failed = self._loop.create_future(), False
        if tenant != self._latest:
            self._latest, self._alone_since = tenant, time.monotonic()
        backlog = self._backlogs.get(tenant)
        if backlog is None:
            backlog = self._idle.pop(tenant) if tenant in self._idle else Backlog(tenant)
            self._backlogs[tenant] = backlog
            self._make_ready(backlog)
        backlog.calls.append(call)
        return call.future

    def _make_ready(self, backlog: Backlog[S]) -> None:
        self._in_line.pop(backlog, None)
        self._ready[backlog] = None
        self._dispatch_soon()

    def _dispatch_soon(self) -> None:
        if not self._will_dispatch:
            self._will_dispatch = True
            self._loop.call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._will_dispatch = False
        # All pools go by one reading of the clock, or a tenant could fall between them.
        now = time.monotonic()
        while self._in_line and self._has_room("waiting"):
            turns = self._take_turns(self._in_line, lambda it: it.waits_alone or it.is_heavy(now))
            for backlog in turns:
                self._in_line.pop(backlog).cancel()
            self._start("waiting", turns)
        if self._has_room("light") and (turns := self._take("light", now)):
            self._start("light", turns)
        while (
            self._has_room("heavy")
            and self._is_another_heavy_worthwhile()
            and (turns := self._take("heavy", now))
        ):
            self._start("heavy", turns)

    def _is_another_heavy_worthwhile(self) -> bool:
        """A second transaction is only worth its cost for a good part of a batch."""
        if not self._pools["heavy"]:
            return True
        return sum(it.turn_bytes(TURN_BYTES) for it in self._ready) >= BATCH_BYTES // 2

    def _turn_bytes(self) -> int:
        """Short turns cost throughput, so a tenant that has been alone lately gets long ones."""
        is_alone = (
            len(self._backlogs) == 1 and time.monotonic() > self._alone_since + _ALONE_SECONDS
        )
        return BATCH_BYTES if is_alone else TURN_BYTES

    def _has_room(self, pool: Pool) -> bool:
        return len(self._pools[pool]) < TRANSACTIONS[pool]

    def _start(self, pool: Pool, turns: Turns[S]) -> None:
        self._pools[pool].add(self._loop.create_task(self._drive(pool, turns), name="runner"))

    def _take(self, pool: Pool, now: float) -> Turns[S]:
        its = (it for it in self._ready if it.is_heavy(now) == (pool == "heavy"))
        turns = self._take_turns(its, lambda it: it.isolated_calls is not None)
        for backlog in turns:
            del self._ready[backlog]
        return turns

    def _take_turns(
        self, backlogs: Iterable[Backlog[S]], goes_alone: Callable[[Backlog[S]], bool]
    ) -> Turns[S]:
        """The tenant that has waited longest, and as many others as fit."""
        turns: Turns[S] = {}
        room, most = BATCH_BYTES, self._turn_bytes()
        for backlog in backlogs:
            is_alone = goes_alone(backlog)
            if turns and (is_alone or backlog.turn_bytes(most) > room):
                continue
            room -= backlog.turn_bytes(most)
            turns[backlog] = backlog.take_turn(most)
            if room <= 0 or is_alone or len(turns) == TENANTS_PER_BATCH:
                break
        return turns

    async def _drive(self, pool: Pool, turns: Turns[S]) -> None:
        """Runs one transaction, and decides what becomes of its calls if it does not commit."""
        wait = pool == "waiting"
        together = wait and len(turns) > 1
        try:
            await self._transact(turns, wait=wait, together=together)
        except TooHeavy:
            # Nothing was written. Each backlog has learnt its calls' weight, and next takes fewer.
            for backlog, turn in turns.items():
                backlog.put_back(turn)
        except Unavailable as error:
            if isinstance(error.__cause__, asyncpg.DeadlockDetectedError):
                # Two that bind one instance wait for each other, and this one was rolled back.
                _narrow_down(turns, error)
                return
            for backlog, turn in turns.items():
                backlog.put_back(turn)
            timed_out = isinstance(error.__cause__, asyncpg.LockNotAvailableError)
            if timed_out and together:
                for backlog in turns:
                    backlog.waits_alone = True
                return
            # The commit may have happened, so only the callers can know whether to try again.
            for backlog in turns:
                backlog.fail(error)
            if timed_out:
                with suppress(Unavailable):
                    await self._database.end_frozen_holders()
        except Exception as error:
            # A use case's own error stays with its call, so this one is from the write.
            _narrow_down(turns, error)
        finally:
            self._pools[pool].discard(asyncio.current_task())
            for backlog in turns:
                self._end_turn(backlog)
            self._dispatch_soon()

    def _end_turn(self, backlog: Backlog[S]) -> None:
        backlog.locked_since = None
        if backlog.calls:
            self._ready[backlog] = None
            return
        del self._backlogs[backlog.tenant]
        backlog.isolated_calls = None
        if backlog.is_heavy(time.monotonic()):
            self._idle[backlog.tenant] = backlog

    async def _transact(self, turns: Turns[S], *, wait: bool, together: bool) -> None:
        """Tenants whose locks it does not get are taken out of `turns`."""
        by_name = {backlog.tenant: backlog for backlog in turns}
        lone = min(by_name) if wait and not together else None
        async with self._database.connection(tenant=lone) as connection:
            await connection.execute(_BEGIN_WAITING_TOGETHER if together else BEGIN_LOCKING)
            sessions = await batch.lock(connection, list(by_name), self._new_session, wait=wait)
            locked = {by_name[session.tenant_id]: session for session in sessions}
            for backlog in turns.keys() - locked.keys():
                backlog.put_back(turns.pop(backlog))
                self._wait_for_lock(backlog)

            # A caller that has given up has been told 503, and is best left with no effect.
            work = [
                (session, [call for call in turns[backlog] if not call.future.done()])
                for backlog, session in locked.items()
            ]
            most = {backlog.tenant: backlog.most_bytes(turn) for backlog, turn in turns.items()}
            try:
                if sum(map(len, turns.values())) == 1:
                    # One call cannot be divided, so each use case bounds what it reads itself.
                    await batch.perform(connection, work)
                else:
                    await batch.perform(connection, work, 2 * BATCH_BYTES, most)
            finally:
                for backlog, session in locked.items():
                    backlog.learn(turns[backlog], session.weight)
            await batch.commit(connection, sessions)
            for backlog, turn in turns.items():
                backlog.isolated_calls, backlog.waits_alone = None, False
                _answer(turn)
        for session in sessions:
            self._committed(session)

    def _wait_for_lock(self, backlog: Backlog[S]) -> None:
        now = time.monotonic()
        backlog.locked_since = backlog.locked_since or now
        waited = now - backlog.locked_since
        if waited > LOCK_SECONDS:
            backlog.fail(Unavailable("another process holds the tenant's lock"))
            self._end_turn(backlog)
        else:
            steps = (self._loop.time() + min(waited, _LONGEST_PAUSE_SECONDS)) // _PAUSE_STEP_SECONDS
            ends_at = (steps + 1) * _PAUSE_STEP_SECONDS
            self._in_line[backlog] = self._loop.call_at(ends_at, self._make_ready, backlog)
            self._dispatch_soon()


def _answer(turn: list[Call[S]]) -> None:
    for call in turn:
        if call.error is not None:
            fail([call], call.error)
        elif not call.future.done():
            call.future.set_result(call.result)


def _narrow_down(turns: Turns[S], error: Exception) -> None:
    """Some call's data cannot be written. Turns get smaller until that call stands alone."""
    for backlog, turn in turns.items():
        backlog.isolated_calls = len(turn) if len(turns) > 1 else max(1, len(turn) // 2)
        is_alone = len(turns) == len(turn) == 1
        if is_alone and turn[0].has_failed:
            fail(turn, error)
        else:
            # A lone call is tried once more, so that a unique violation can become a refusal.
            turn[0].has_failed = is_alone
            backlog.put_back(turn)
