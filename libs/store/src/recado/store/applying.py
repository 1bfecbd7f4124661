"""Applies events that have already happened: in a replay, in retention and in a migration."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain

from recado.contracts.limits import MIB
from recado.domain import events as ev
from recado.domain.stored import replace
from recado.store import batch
from recado.store.batch import Work
from recado.store.database import Connection
from recado.store.loading import NO_LIMIT, TooHeavy
from recado.store.projections import project
from recado.store.session import Entry, Session
from recado.store.tables import ACCOUNTS, MESSAGES

# A step applies this much of the log. It is halved where the rows that it changes are far larger.
STEP_BYTES = 4 * MIB
_MOST_WEIGHT = 8 * STEP_BYTES

Calls = list[Work[Session]]


class Rebuilding(Session):
    publishes = False

    def __init__(self, tenant: str, position: int = 0) -> None:
        super().__init__(tenant, position, datetime.now(UTC), time.monotonic())

    def finish(self) -> None:
        """The log does not say when to wake an account, so a rebuilt one is looked at at once."""
        for account in list(self.changed[ACCOUNTS].values()):
            self.put(ACCOUNTS, account.id, replace(account, offer_at=self.now, timer_at=self.now))


def apply(session: Session, entry: Entry) -> str:
    session.position, session.now = entry.position, entry.time
    return project(session, entry.event)


def call_of(entry: Entry, use_case: Callable[[Session, Entry], object] = apply) -> Work[Session]:
    return Work(lambda session: use_case(session, entry), "log")


def prefetch_for(session: Session, entries: Iterable[Entry]) -> None:
    """Most of what these events change, so that they need not run only to find that out."""
    new = set()
    for event in (entry.event for entry in entries):
        if account_id := getattr(event, "account_id", None):
            session.prefetch(ACCOUNTS, account_id)
        if isinstance(event, ev.MessageScheduled):
            new.add(event.id)
        elif isinstance(event, ev.MessageEvent) and event.id not in new:
            session.prefetch(MESSAGES, event.id)


async def apply_transactions(
    connection: Connection,
    tenant: str,
    transactions: Sequence[Sequence[Entry]],
    use_case: Callable[[Session, Entry], object] = apply,
) -> None:
    """It takes as many at a time as memory allows, and divides none of them."""
    entries = list(chain.from_iterable(transactions))
    if not entries:
        return
    calls = [call_of(entry, use_case) for entry in entries]
    calls[0].load_ahead = lambda session: prefetch_for(session, entries)
    half = len(transactions) // 2
    try:
        await perform(connection, Rebuilding(tenant), calls, _MOST_WEIGHT if half else NO_LIMIT)
    except TooHeavy:
        for part in (transactions[:half], transactions[half:]):
            await apply_transactions(connection, tenant, part, use_case)


async def perform(
    connection: Connection, session: Session, calls: Calls, most_bytes: int = NO_LIMIT
) -> None:
    await batch.perform(connection, [(session, calls)], most_bytes)
    batch.raise_first_error(calls)
