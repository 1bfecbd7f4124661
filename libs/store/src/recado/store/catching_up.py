"""Applies the transactions that a database has lost, with their own ids, positions and times."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import groupby

import asyncpg

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.accounts.account_changes import still_under_way
from recado.store import applying, batch, carried, contents, holds, log
from recado.store.applying import Rebuilding
from recado.store.batch import Work
from recado.store.carried import Row
from recado.store.database import Connection
from recado.store.loading import NO_LIMIT, TooHeavy
from recado.store.lookups import OPEN_IN_SERIES
from recado.store.missing_events import STEP_BYTES, Transaction
from recado.store.session import Entry, Session
from recado.store.tables import ACCOUNTS, ANSWERS, MESSAGES, Answer

# The open messages whose endings are lost, each with whether its series has already gone on.
Overtaken = dict[str, bool]

_MOST_WEIGHT = 8 * STEP_BYTES
_OPEN_OCCURRENCES = 8


class CatchingUp:
    """It works in the caller's transaction, while no other writer can.

    `with_record` gives an answer its message's record again, and `erase` does what a
    `ContactErased` only reports.
    """

    def __init__(
        self,
        connection: Connection,
        with_record: Callable[[Session, Answer], Answer],
        erase: Callable[[Connection, str, ev.ContactErased], Awaitable[None]],
    ) -> None:
        self._connection = connection
        self._with_record = with_record
        self._erase = erase
        self.applied = Counter[str]()
        self.passed_over = 0
        # By tenant, the ids of the files of the messages that it has brought back.
        self.uploads: defaultdict[str, set[str]] = defaultdict(set)
        self.overtaken: defaultdict[str, Overtaken] = defaultdict(dict)
        # Likewise the messages of sequences, since the events of their followers may be lost.
        self.in_sequences: defaultdict[str, set[str]] = defaultdict(set)

    async def apply(self, transactions: list[Transaction]) -> None:
        for together in _runs(transactions):
            await self._apply_or_halve(together)
            if (it := together[0]).is_out_of_order:
                # An endpoint may have been told of all that the database had.
                await log.commit_late(self._connection, it.tenant, [it.position], it.last_known + 1)

    async def _apply_or_halve(self, transactions: list[Transaction]) -> None:
        connection, half = self._connection, len(transactions) // 2
        await connection.execute("SAVEPOINT step; SET CONSTRAINTS ALL IMMEDIATE")
        try:
            sessions = await self._write(transactions, _MOST_WEIGHT if half else NO_LIMIT)
        except (TooHeavy, asyncpg.UniqueViolationError):
            # An instance may have been bound anew, while its unbinding never reached Kafka.
            await connection.execute("ROLLBACK TO step; RELEASE step")
            sessions = []
            if half:
                await self._apply_or_halve(transactions[:half])
                await self._apply_or_halve(transactions[half:])
                return
        else:
            await connection.execute("RELEASE step")
        self.passed_over += sum(len(it.events) for it in transactions)
        for session in sessions:
            self.passed_over -= len(session.entries)
            self.overtaken[session.tenant_id] |= session.overtaken
            changed = session.changed[MESSAGES].values()
            self.in_sequences[session.tenant_id].update(it.id for it in changed if it.sequence_id)
            for entry in session.entries:
                await self._follow(session.tenant_id, entry.event)
        for envelope, header in (event for it in transactions for event in it.events):
            if header.is_all_held is not None:
                await holds.recover_hold(connection, header.is_all_held, envelope.time)

    async def _write(self, transactions: list[Transaction], most_bytes: int) -> list["_Applying"]:
        """An event that cannot be applied undoes only itself."""
        entries = defaultdict[str, list[Entry]](list)
        calls = defaultdict[str, list[Work[_Applying]]](list)
        for it in transactions:
            its = [carried.entry_of(*event) for event in it.events]
            entries[it.tenant] += its
            calls[it.tenant] += [
                Work(partial(_Applying.apply, entry=entry), "log") for entry in its
            ]
            rows = (row for _, header in it.events for row in header.rows)
            calls[it.tenant] += [Work(partial(self._put, row=row), "log") for row in rows]
        await self._fill_contents([entry for its in entries.values() for entry in its])
        for tenant, its_calls in calls.items():
            its_calls[0].load_ahead = partial(applying.prefetch_for, entries=entries[tenant])
        work = [(_Applying(tenant), its_calls) for tenant, its_calls in calls.items()]
        await batch.perform(self._connection, work, most_bytes)
        return [session for session, _ in work]

    async def _fill_contents(self, entries: list[Entry]) -> None:
        """Some columns come from a content, which an earlier event may have carried."""
        named = [content for entry in entries for content in contents.of_event(entry.event)]
        new = {it.id: it.value for it in named if it.is_new}
        for content in named:
            content.value = new.get(content.id)
        await contents.read_into(self._connection, [it for it in named if it.id not in new])

    def _put(self, session: Session, row: Row) -> None:
        table, row_id, state = row.read()
        session.put(table, row_id, self._with_record(session, state) if table is ANSWERS else state)

    async def _follow(self, tenant: str, event: ev.Event) -> None:
        self.applied[log.NAMES[type(event)]] += 1
        if isinstance(event, ev.ContactErased):
            await self._erase(self._connection, tenant, event)
        elif isinstance(event, ev.MessageScheduled | ev.MessageEdited) and event.content:
            media = event.content.value and event.content.value.media
            if media and media.upload_id:
                self.uploads[tenant].add(media.upload_id)


class _Applying(Rebuilding):
    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.overtaken: Overtaken = {}

    def apply(self, entry: Entry) -> None:
        event = entry.event
        if isinstance(event, ev.MessageScheduled):
            self._before_scheduling(event)
        elif isinstance(event, ev.SendStarted) and event.account_id and not event.claimed_at:
            self._before_claim(event, self.existing(ACCOUNTS, event.account_id))
        entry.subject = applying.apply(self, entry)
        self.entries.append(entry)

    def _before_claim(self, event: ev.SendStarted, account: Account) -> None:
        claimed = self.get(MESSAGES, event.id)
        kept = still_under_way(account, claimed) if claimed else account.claims
        for claim in set(account.claims).difference(kept):
            if claim.message_id != event.id and claim.message_id not in self.overtaken:
                self.set_undoably(self.overtaken, claim.message_id, False)

    def _before_scheduling(self, event: ev.MessageScheduled) -> None:
        if event.account_id is not None:
            # A campaign's rows read nothing, and must not come back without their account.
            self.existing(ACCOUNTS, event.account_id)
        if (series := event.series) and series.occurrence > 1:
            for earlier in self.select(OPEN_IN_SERIES, (series.id,), _OPEN_OCCURRENCES):
                # One that was retried by hand is open beside its successor, and rightly so.
                if not earlier.has_ended_before:
                    self.set_undoably(self.overtaken, earlier.id, True)


def _runs(transactions: list[Transaction]) -> Iterator[list[Transaction]]:
    """An erasure must not meet what came after it, nor a row of the log span another."""

    def stands_alone(it: Transaction) -> bool:
        erasure = log.NAMES[ev.ContactErased]
        return it.is_out_of_order or any(envelope.type == erasure for envelope, _ in it.events)

    for alone, group in groupby(transactions, stands_alone):
        run = list(group)
        yield from ([it] for it in run) if alone else [run]
