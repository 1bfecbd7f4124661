"""One transaction: lock the tenants, run their use cases, write, commit."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, Generic, TypeVar

import asyncpg

from recado.domain.refusal import Refusal, drop_frames
from recado.store.database import OUTBOX_CHANNEL, WHILE_LOCKING, Connection
from recado.store.loading import NO_LIMIT, TooHeavy, load
from recado.store.recovery import Unchecked
from recado.store.session import NotLoaded, Session
from recado.store.writing import write

S = TypeVar("S", bound=Session)
T = TypeVar("T")
NewSession = Callable[[str, int, datetime, float], S]

# A cancel and a claim, or two creations against one limit, must not pass each other unseen, so
# a tenant has one writer at a time. Positions are drawn under the lock, so a tenant's log is in the
# order of its commits. Only a campaign's rows draw theirs earlier, in `bulk.py`.
_POSITIONS = """
    SELECT tenant, nextval('next_position'), clock_timestamp() FROM unnest($1::text[]) tenant
"""
_TRY_TO_LOCK = f"{_POSITIONS} WHERE pg_try_advisory_xact_lock(hashtextextended(tenant, 0))"
_WAIT_TO_LOCK = f"{_POSITIONS} WHERE pg_advisory_xact_lock(hashtextextended(tenant, 0)) IS NOT NULL"

# A use case that reads by an id that it has just drawn would otherwise keep its lock for ever.
MOST_STOPS = 10_000


class Work(Generic[S]):
    """One call of a use case. Calls with the same `sequence` take effect in the order given.

    A caller that knows what the sequence will read says so in `load_ahead`, which saves the runs
    that would only find that out.
    """

    __slots__ = ("error", "load_ahead", "result", "sequence", "stops", "use_case")

    def __init__(
        self,
        use_case: Callable[[S], Any],
        sequence: Hashable | None = None,
        load_ahead: Callable[[S], None] | None = None,
    ) -> None:
        self.load_ahead = load_ahead
        self.use_case = use_case
        self.stops = 0
        self.sequence = sequence
        self.result: Any = None
        self.error: Exception | None = None


async def lock(
    connection: Connection, tenants: Sequence[str], new_session: NewSession[S], *, wait: bool
) -> list[S]:
    """A session for each tenant that could be locked.

    All who wait take their locks in the same order, so that they cannot deadlock.
    """
    rows = await connection.fetch(_WAIT_TO_LOCK if wait else _TRY_TO_LOCK, sorted(tenants))
    return _sessions(rows, new_session)


async def without_lock(
    connection: Connection, tenants: Sequence[str], new_session: NewSession[S]
) -> list[S]:
    """For work that no other writer can meet: a campaign's new rows, and a recovery."""
    return _sessions(await connection.fetch(_POSITIONS, tenants), new_session)


def _sessions(rows: Sequence[Any], new_session: NewSession[S]) -> list[S]:
    monotonic = time.monotonic()
    return [new_session(row[0], row[1], rows[-1][2], monotonic) for row in rows]


async def perform(
    connection: Connection,
    work: Sequence[tuple[S, Sequence[Work[S]]]],
    most_bytes: int = NO_LIMIT,
    most_by_tenant: Mapping[str, int] | None = None,
) -> None:
    """Runs all the work and writes what it did. One call's refusal or error undoes only itself.

    Raises `TooHeavy`, with nothing written, once the work or a tenant's part exceeds its bytes.
    Raises `Unchecked` for new work on a database that may have gone back.
    """
    sessions = [session for session, _ in work]
    remaining = [(session, _sequences(calls)) for session, calls in work]
    # Each round runs every sequence as far as the loaded rows allow, and then loads what they all
    # lacked. The first round loads for every session, since each needs its tenant's row.
    while True:
        room = most_bytes - sum(session.weight for session in sessions)
        blocked = []
        for session, sequences in remaining:
            before = session.weight
            most = min(before + room, (most_by_tenant or {}).get(session.tenant_id, NO_LIMIT))
            if rests := [rest for calls in sequences if (rest := advance(session, calls, most))]:
                blocked.append((session, rests))
            room -= session.weight - before
        remaining = blocked
        unloaded = any(session.installation is None for session in sessions)
        if not remaining and not unloaded:
            break
        await load(connection, sessions if unloaded else [it for it, _ in remaining], room)
        if (first := sessions[0]).publishes and not first.is_checked:
            raise Unchecked
    for session in sessions:
        session.finish()
    await write(connection, sessions)


async def run_alone(
    connection: Connection, tenant: str, new_session: NewSession[S], use_case: Callable[[S], T]
) -> tuple[S, T]:
    """Waits for the tenant's lock and performs one use case, in the caller's open transaction."""
    await connection.execute(WHILE_LOCKING)
    (session,) = await lock(connection, [tenant], new_session, wait=True)
    call = Work(use_case)
    await perform(connection, [(session, [call])])
    raise_first_error([call])
    return session, call.result


def raise_first_error(calls: Sequence[Work[S]]) -> None:
    for call in calls:
        if call.error is not None:
            raise call.error


async def commit(connection: Connection, sessions: Sequence[Session]) -> None:
    # NOTIFY takes a global lock until its transaction is on disk, so it gets one of its own.
    wake_relay = any(session.entries for session in sessions)
    # A full queue of notifications fails only the NOTIFY, and the relay polls as well.
    with suppress(asyncpg.ProgramLimitExceededError):
        await connection.execute(f"COMMIT; NOTIFY {OUTBOX_CHANNEL}" if wake_relay else "COMMIT")


def _sequences(calls: Sequence[Work[S]]) -> list[list[Work[S]]]:
    grouped: dict[Hashable, list[Work[S]]] = {}
    for call in calls:
        grouped.setdefault(call if call.sequence is None else call.sequence, []).append(call)
    return list(grouped.values())


def advance(session: S, calls: list[Work[S]], most_weight: int) -> list[Work[S]] | None:
    """Runs a sequence up to its first call that lacks something, and returns it from there.

    The calls behind that one are run too, only to learn what they lack, and then undone.
    """
    if session.installation is None and calls[0].load_ahead is not None:
        calls[0].load_ahead(session)
        return calls
    stop = None
    for number, call in enumerate(calls):
        mark = session.mark()
        try:
            call.result, call.error = call.use_case(session), None
        except NotLoaded:
            session.undo_to(mark)
            call.stops += stop is None
            if call.stops > MOST_STOPS:
                call.error = RuntimeError("The use case asks for other rows each time that it runs")
            else:
                stop = stop or (number, mark)
        except Exception as error:
            session.undo_to(mark)
            call.error = error
            if isinstance(error, Refusal):
                drop_frames(error)
        if session.weight > most_weight:
            raise TooHeavy
    if stop is None:
        return None
    session.undo_to(stop[1])
    return calls[stop[0] :]
