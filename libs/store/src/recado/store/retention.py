"""Deletes what a tenant no longer keeps, in short steps that each leave a replay in agreement.

The live tables are always the checkpoint with the log applied to it. One kind of step folds the
oldest events into the checkpoint. The other deletes, from both, rows that have ended and that no
event in the log touches any more.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile
from typing import Any

from recado.contracts.limits import KIB
from recado.domain import events as ev
from recado.domain.accounts import account_changes
from recado.domain.counts import NO_COUNTS
from recado.domain.messages.message import Message
from recado.domain.queues.summaries import sub_queue_ids
from recado.domain.stored import replace
from recado.domain.tenants.directory import Ticket
from recado.store import (
    applying,
    batch,
    checkpoint,
    contents,
    erasure,
    feed,
    log,
    packing,
    rejected_rows,
    tenants,
)
from recado.store.applying import Rebuilding
from recado.store.batch import Work
from recado.store.checkpoint import Row, Whole
from recado.store.codec import Unreadable, has_unknown_fields
from recado.store.database import BEGIN_LOCKING, Connection, Database
from recado.store.projections import count_ids_of, prefetch_around
from recado.store.session import Entry, Session
from recado.store.tables import (
    ACCOUNTS,
    CAMPAIGN_SUB_QUEUES,
    CAMPAIGNS,
    MESSAGES,
    NOTIFICATIONS,
    OPT_OUTS,
    SCHEDULED_COUNTS,
    TICKET_MESSAGES,
    TICKETS,
    USERS,
    Table,
    counts_of_ticket,
)

# Of the log as it is stored, where it may be deflated to a fifth.
FOLD_BYTES = 48 * KIB
ROWS_PER_STEP = 200

_OLDEST_ROWS = f"""
    SELECT position, committed_with, lines FROM (
        SELECT *, sum(octet_length(lines)) OVER (ORDER BY position) - octet_length(lines) AS before,
            bool_and(at < $2) OVER (ORDER BY position) AS is_old
        FROM (SELECT * FROM log WHERE tenant = $1 ORDER BY position LIMIT 500) it
    ) sized WHERE is_old AND before < {FOLD_BYTES} ORDER BY position
"""
_KEEP_REST = """
    UPDATE log SET at = $3, line_count = $4, lines = $5 WHERE tenant = $1 AND position = $2
"""


async def periods(database: Database, default: timedelta | None) -> dict[str, timedelta]:
    """How long each tenant keeps things, for the tenants that do not keep them for ever."""
    found = {}
    if default is not None:
        everyone = await database.fetch(tenants.with_rows_in("log", "checkpoint"))
        found = {tenant: default for (tenant,) in everyone}
    own = "SELECT tenant, retention_days FROM settings WHERE retention_days IS NOT NULL"
    return found | {tenant: timedelta(days) for tenant, days in await database.fetch(own)}


async def present(database: Database) -> datetime:
    """It stands still while Kafka is away, so that no event is deleted before it is published."""
    oldest = "SELECT least(now(), (SELECT at FROM outbox ORDER BY position LIMIT 1))"
    now: datetime = await database.value(oldest)
    return now


async def step(database: Database, tenant: str, cutoff: datetime) -> int | None:
    """Returns how many rows it deleted, or None when nothing is left to do for now.

    Raises `Unreadable` at an event of a later release, which only that release can fold.
    """
    async with database.connection(tenant=tenant) as connection:
        await connection.execute(BEGIN_LOCKING)
        await connection.execute(packing.LOCK_LOG, tenant)
        if ended := await checkpoint.ended_before(connection, tenant, cutoff, ROWS_PER_STEP):
            deleted: int | None = await _delete(connection, tenant, ended)
        else:
            deleted = 0 if await _fold(connection, tenant, cutoff) else None
        await connection.execute("COMMIT")
    return deleted


async def _fold(connection: Connection, tenant: str, cutoff: datetime) -> bool:
    history, entries = defaultdict[str, bytes](bytes), list[Entry]()
    folded, kept, start = [], None, feed.START
    for position, committed_with, row in await connection.fetch(_OLDEST_ROWS, tenant, cutoff):
        stored = log.lines_in(row)
        lines = stored.splitlines(keepends=True)
        old = list(takewhile(lambda it: it.time < cutoff, log.read_lines(stored)))
        for recorded, line in zip(old, lines, strict=False):
            entries.append(entry := recorded.entry())
            if has_unknown_fields(entry.event):
                raise Unreadable(f"a later release added fields to a {recorded.type}")
            history[recorded.subject] += line
            start = max(start, feed.place_after(recorded.position, committed_with))
        if len(old) < len(lines):
            rest = lines[len(old) :]
            kept = position, log.read_lines(rest[0])[0].time, len(rest), b"".join(rest)
            break
        folded.append(position)
    if not entries:
        return False

    session = Rebuilding(tenant)
    await checkpoint.perform(connection, session, list(map(applying.call_of, entries)))
    await checkpoint.save(connection, session, history)
    received = {it.event.content.id for it in entries if isinstance(it.event, ev.MessageReceived)}
    await contents.delete(connection, received | _replaced_contents(session, entries))
    await feed.move_start(connection, tenant, start)
    await connection.execute(
        "DELETE FROM log WHERE tenant = $1 AND position = ANY($2::bigint[])", tenant, folded
    )
    if kept is not None:
        await connection.execute(_KEEP_REST, tenant, *kept)
    return True


def _replaced_contents(session: Session, entries: Sequence[Entry]) -> set[int]:
    """A user, a ticket or an opt-out has no history, so only its latest content is needed."""
    had, has = set[int](), set[int]()
    for table in (USERS, TICKETS, OPT_OUTS):
        before = session.stored[table]
        had |= {row.content.id for row in before.values() if row}
        has |= {row.content.id for row in (before | session.changed[table]).values() if row}
    had |= {it.id for entry in entries for it in contents.of_directory_event(entry.event)}
    return had - has


async def _delete(connection: Connection, tenant: str, ended: list[Whole]) -> int:
    # A ticket goes only after its messages.
    ended.sort(key=lambda it: it[0] is not MESSAGES)
    take_out = partial(_take_out_unchanged, ended=ended)
    _, taken = await batch.run_alone(connection, tenant, Session, take_out)
    chosen, live_rows = taken
    old, call = Rebuilding(tenant), Work(partial(_take_out_of_checkpoint, ended=chosen))
    await checkpoint.perform(connection, old, [call])
    await checkpoint.put_off(connection, tenant, [(table, id) for table, id, _ in ended])
    await checkpoint.save(connection, old, {})
    await checkpoint.delete(connection, tenant, call.result)

    ids = defaultdict(list)
    for table, row_id in live_rows:
        ids[table.name].append(row_id)
    for name, row_ids in (ids | {"notification_read": ids[NOTIFICATIONS.name]}).items():
        sql = f"DELETE FROM {name} WHERE tenant = $1 AND id = ANY($2::text[])"
        await connection.execute(sql, tenant, row_ids)
    messages = [state for table, _, state in chosen if table is MESSAGES]
    others = {state.content.id for table, _, state in chosen if table in (TICKETS, CAMPAIGNS)}
    # An erasure finds the copies of a message only through its row, so they go with it.
    await erasure.erase_messages(connection, tenant, messages)
    await contents.delete(connection, others)
    await rejected_rows.delete_of(connection, tenant, ids[CAMPAIGNS.name])
    return len(chosen)


def _take_out_unchanged(session: Session, ended: list[Whole]) -> tuple[list[Whole], list[Row]]:
    """A live row that differs from the checkpoint's has had an event since, and stays."""
    for table, row_id, state in ended:
        session.prefetch(table, row_id)
        _prefetch(session, state)
    chosen, rows = [], []
    for table, row_id, state in ended:
        live = session.get(table, row_id)
        if live is None or replace(live, unknown=None) != state:
            continue
        if (
            table is TICKETS
            and (session.get(SCHEDULED_COUNTS, counts_of_ticket(row_id)) or NO_COUNTS).total
        ):
            continue
        chosen.append((table, row_id, live))
        rows += _take_out(session, table, row_id, live)
    return chosen, rows


def _take_out_of_checkpoint(session: Session, ended: list[Whole]) -> list[Row]:
    tickets = {it.target.ticket_id for table, _, it in ended if table is MESSAGES} - {None}
    for _, _, state in ended:
        _prefetch(session, state)
    # A ticket that was put off for its messages' sake is saved again, and so is due again.
    for ticket in session.get_all(TICKETS, tickets):
        session.put(TICKETS, ticket.id, ticket)
    return [row for it in ended for row in _take_out(session, *it)]


def _prefetch(session: Session, state: Any) -> None:
    if isinstance(state, Message):
        prefetch_around(session, state)
    elif isinstance(state, Ticket):
        session.prefetch(SCHEDULED_COUNTS, counts_of_ticket(state.id))


def _take_out(session: Session, table: Table[Any], row_id: str, state: Any) -> list[Row]:
    """Takes a row out of the totals that count it. Returns it with the rows that go with it."""
    rows: list[Row] = [(table, row_id)]
    if table is CAMPAIGNS:
        rows += [(CAMPAIGN_SUB_QUEUES, name) for name in sub_queue_ids(row_id)]
    if not isinstance(state, Message):
        return rows
    rows += [(TICKET_MESSAGES, posted) for posted in state.posted]
    for counts_id in count_ids_of(state):
        counts = session.existing(SCHEDULED_COUNTS, counts_id).moved(state.status, None)
        session.put(SCHEDULED_COUNTS, counts_id, counts)
        rows += [] if counts.total else [(SCHEDULED_COUNTS, counts_id)]
    if state.is_job:
        account = session.existing(ACCOUNTS, state.account_id or "")
        session.put(ACCOUNTS, account.id, account_changes.without_job(account, state))
    if state.campaign_id is not None:
        campaign = session.existing(CAMPAIGNS, state.campaign_id)
        deleted = campaign.deleted.moved(None, state.status)
        session.put(CAMPAIGNS, campaign.id, replace(campaign, deleted=deleted))
    return rows
