"""Compares a database that may have gone back with its events topic, and mends it.

It is all one transaction. One that is cut off leaves nothing behind, and a dry run is the same
work, rolled back.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Protocol

from msgspec import Raw

from recado.domain.recovery.last_moments import decide_overtaken, unsettled_since
from recado.domain.recovery.recovery import Bookmark, Reach, Recovery
from recado.domain.stored import replace
from recado.store import accounts, batch, recovery, timers, uploads
from recado.store.batch import Work
from recado.store.carried import Envelope
from recado.store.catching_up import CatchingUp, Overtaken
from recado.store.codec import to_json
from recado.store.database import BEGIN_BULK, Connection
from recado.store.missing_events import MissingEvents
from recado.store.session import Session
from recado.store.tables import ACCOUNTS, MESSAGES, Answer
from recado.usecases.accounts import holds
from recado.usecases.contacts.erasure import erase_again
from recado.usecases.messages.message_records import job_record, scheduled_record
from recado.usecases.plumbing.core import Core, UseCase
from recado.usecases.plumbing.tx import Tx

# A tenant, and a use case of it.
Change = tuple[str, UseCase[None]]

_CHANGES_PER_WRITE = 500


class UnderWay(Exception):
    """Another process is making the comparison."""


class EventsSince(Protocol):
    """The installation's events that follow a bookmark. The fields hold once all are read."""

    reach: Reach
    topic: str
    ends: dict[int, int]

    def read(
        self, bookmark: Bookmark | None, installation_id: str
    ) -> AsyncIterator[Sequence[tuple[Envelope, bytes]]]: ...


async def compare(core: Core, events: EventsSince, *, dry_run: bool = False) -> Recovery | None:
    """Returns None for a database that needs no comparison."""
    async with core.database.connection(None) as connection:
        await connection.execute(BEGIN_BULK)
        if not await recovery.take_turn(connection):
            raise UnderWay
        state = await recovery.state(connection)
        if state.is_checked:
            await connection.execute("ROLLBACK")
            return None
        await recovery.require_whole_schema(connection)
        missing = MissingEvents(connection)
        catching_up = CatchingUp(connection, _with_record, erase_again)
        found = await _catch_up(connection, events, state, missing, catching_up)
        if dry_run:
            await connection.execute("ROLLBACK")
            return found
        await recovery.record_check(connection, found, missing.last_position)
        now = (await recovery.state(connection)).now
        new = Bookmark(events.topic, events.ends, now)
        await recovery.note_bookmark(connection, state.server, new)
        if found.may_have_gone_back:
            await _write(core, connection, await _holds(connection, found))
            await _write(core, connection, _endings(catching_up.overtaken))
            await _write(core, connection, _followings(catching_up.in_sequences))
        await recovery.open_again(connection)
    await timers.wake_overdue_posts(core.database)
    return found


async def _catch_up(
    connection: Connection,
    events: EventsSince,
    state: recovery.State,
    missing: MissingEvents,
    catching_up: CatchingUp,
) -> Recovery:
    bookmark = await recovery.bookmark(connection)
    known_until = whole_until = bookmark.at if bookmark else None
    async for some in events.read(bookmark, state.installation_id):
        await missing.add(some)
        known_until = max(filter(None, (known_until, *(it.time for it, _ in some))), default=None)
    erased_tenants = await missing.erase_tenants()
    await missing.drop_known()
    lost_campaigns = missing.drop_partial_campaigns()
    async for transactions in missing.steps():
        await catching_up.apply(transactions)
    catching_up.applied["TenantErased"] += erased_tenants
    return Recovery(
        noticed_at=state.now,
        is_another_copy=await recovery.is_another_copy(connection),
        reach=events.reach,
        whole_until=whole_until,
        known_until=known_until,
        applied=dict(+catching_up.applied),
        passed_over=catching_up.passed_over,
        lost_campaigns=lost_campaigns,
        lost_uploads=await uploads.lacked_among(connection, catching_up.uploads),
    )


def _with_record(session: Session, answer: Answer) -> Answer:
    if answer.message_id is None:
        return answer
    it = session.existing(MESSAGES, answer.message_id)
    record = job_record(session, it, it.due_at) if it.is_job else scheduled_record(session, it)
    return replace(answer, data=Raw(to_json(record)))


async def _write(core: Core, connection: Connection, changes: list[Change]) -> None:
    changes.sort(key=itemgetter(0))
    for start in range(0, len(changes), _CHANGES_PER_WRITE):
        calls = {
            tenant: [Work(use_case) for _, use_case in its]
            for tenant, its in groupby(changes[start : start + _CHANGES_PER_WRITE], itemgetter(0))
        }
        sessions = await batch.without_lock(connection, list(calls), core.new_tx)
        await batch.perform(connection, [(tx, calls[tx.tenant_id]) for tx in sessions])
        batch.raise_first_error([call for its in calls.values() for call in its])


async def _holds(connection: Connection, found: Recovery) -> list[Change]:
    """Idle accounts too, since the commands of the last moments are about to be read again."""
    bound = await accounts.ids(connection, None)
    return [(tenant, partial(_hold, account_id=id, found=found)) for tenant, id in bound]


def _hold(tx: Tx, account_id: str, found: Recovery) -> None:
    account = tx.account(account_id)
    since = unsettled_since(account, found)
    tx.put(ACCOUNTS, account_id, replace(account, unsettled_since=since, calls_in_doubt=None))
    holds.reconcile(tx, account_id, add=["recovering"])


def _endings(overtaken: Mapping[str, Overtaken]) -> list[Change]:
    return [
        (tenant, partial(_end, message_id=message_id, has_successor=has_successor))
        for tenant, its in overtaken.items()
        for message_id, has_successor in its.items()
    ]


def _followings(in_sequences: Mapping[str, set[str]]) -> list[Change]:
    return [
        (tenant, partial(Tx.move_followers, message_ids=[message_id]))
        for tenant, its in in_sequences.items()
        for message_id in its
    ]


def _end(tx: Tx, message_id: str, has_successor: bool) -> None:
    tx.append(decide_overtaken(tx.message(message_id), tx.context, has_successor=has_successor))
