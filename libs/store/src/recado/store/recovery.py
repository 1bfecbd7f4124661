"""Whether the database may have gone back, and what is kept for telling how far.

Postgres says when it started and where its files are. While either differs from what the database
itself has on record, nothing is written until a dispatcher has compared it with the events topic.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any

from msgspec import Struct

from recado.domain.recovery.recovery import Bookmark, Recovery
from recado.store.codec import Codec
from recado.store.database import OUTBOX_CHANNEL, Connection, Database, Reader, Unavailable
from recado.store.tables import TENANTS_TABLES

# A restart or a promotion changes the first part, and a restored dump has other files.
SERVER = (
    "extract(epoch FROM pg_postmaster_start_time()) || ' ' || pg_relation_filepath('installation')"
)
# A restart keeps this. The checkpoint's timeline lags behind a promotion, and the other does not.
COPY = """(
    SELECT system_identifier || ' ' || greatest(timeline_id, min_recovery_end_timeline)
        || ' ' || pg_relation_filepath('installation')
    FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery()
)"""
IS_CHECKED = f"server = {SERVER}"
# A monitor or a gateway that is away must not keep cancels and commands waiting for long.
UNREAD_SECONDS = 10
IS_UNREAD = f"is_unread AND now() < opened_at + interval '{UNREAD_SECONDS} seconds'"
MARK_CHECKED = f"UPDATE installation SET server = {SERVER}, copy = {COPY}"
INSTALLATION_ID = "left(encode(sha256(contact_key), 'hex'), 8)"
# Positions that were drawn and never reached Kafka are left behind, since senders remember some.
_POSITIONS_SKIPPED = 100_000

_STATE = f"""
    SELECT {SERVER}, {IS_CHECKED}, awaits_operator, {IS_UNREAD}, first_seq, opened_at,
        {INSTALLATION_ID}, clock_timestamp()
    FROM installation
"""
_NOTE_BOOKMARK = f"""
    UPDATE recovery SET bookmark = $2
    WHERE is_the_only_row AND (SELECT server = $1 AND {IS_CHECKED} FROM installation)
"""
# It draws them, because a role that may use a sequence need not be allowed to set it.
_SKIP_POSITIONS = f"""
    SELECT max(nextval('next_position')) FROM (
        SELECT generate_series(1, greatest($1 - nextval('next_position'), 0) + {_POSITIONS_SKIPPED})
    ) skipped
"""
# A restore makes the keys last, once every table has its rows.
_LACKS_KEYS = """
    SELECT EXISTS (
        SELECT FROM unnest($1::text[]) name
        WHERE NOT EXISTS (SELECT FROM pg_index WHERE indrelid = to_regclass(name) AND indisprimary)
    )
"""
# No room gets a frame each microsecond, so this is past every `seq` that any copy has given out.
_GONE_BACK = """
    WITH recorded AS (UPDATE recovery SET latest = $1 WHERE is_the_only_row)
    UPDATE installation SET awaits_operator = awaits_operator OR $2,
        is_unread = NOT (awaits_operator OR $2),
        first_seq = greatest(first_seq + 1, extract(epoch FROM clock_timestamp()) * 1000000)
"""
_HALF_RESTORED = "its restore has not finished"
_BOOKMARKS, _RECOVERIES = Codec(Bookmark), Codec(Recovery)


class Unchecked(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "it has restarted or been replaced, and takes no write until a dispatcher, or "
            "`recado recover`, has compared it with the events topic"
        )


class State(Struct, frozen=True):
    server: str
    is_checked: bool
    # The topic did not reach back far enough, so nothing is sent until the operator says so.
    awaits_operator: bool
    # The history of the last moments has yet to be read. Commands and some cancels wait for that.
    is_unread: bool
    # No frame since the latest recovery has a `seq` this low. Each recovery raises it.
    first_seq: int
    # When the latest comparison ended, or the operator accepted its loss.
    opened_at: datetime
    installation_id: str
    now: datetime


async def state(database: Reader) -> State:
    return State(*await _only_row(database, _STATE))


async def _only_row(database: Reader, sql: str) -> Any:
    if not (rows := await database.fetch(sql)):
        raise Unavailable(_HALF_RESTORED)
    return rows[0]


async def require_checked(database: Reader) -> State:
    if not (found := await state(database)).is_checked:
        raise Unchecked
    return found


@asynccontextmanager
async def still_checked(database: Reader) -> AsyncIterator[None]:
    """For reads that foretell a write, and so must not be of a database that has gone back."""
    before = await require_checked(database)
    yield
    if (await state(database)).server != before.server:
        raise Unchecked


async def take_turn(connection: Connection) -> bool:
    """One comparison runs at a time. The turn ends with the transaction."""
    return bool(await connection.fetchval("SELECT pg_try_advisory_xact_lock(1, 3)"))


async def require_whole_schema(connection: Connection) -> None:
    if await connection.fetchval(_LACKS_KEYS, [*TENANTS_TABLES, "recovery"]):
        raise Unavailable(_HALF_RESTORED)


async def is_another_copy(connection: Connection) -> bool:
    return bool(await connection.fetchval(f"SELECT copy <> {COPY} FROM installation"))


async def bookmark(database: Reader) -> Bookmark | None:
    (stored,) = await _only_row(database, "SELECT bookmark FROM recovery")
    return _BOOKMARKS.decode(stored) if stored else None


async def latest(database: Reader) -> Recovery | None:
    """The latest comparison which found that the database may have gone back."""
    (stored,) = await _only_row(database, "SELECT latest FROM recovery")
    return _RECOVERIES.decode(stored) if stored else None


async def note_bookmark(database: Reader, server: str, new: Bookmark) -> None:
    """It is only kept by the `server` that was checked before the topic's ends were read."""
    await database.fetch(_NOTE_BOOKMARK, server, _BOOKMARKS.encode(new))


async def record_check(connection: Connection, found: Recovery, last_position: int) -> None:
    await connection.execute(f"{MARK_CHECKED}, is_unread = {IS_UNREAD}")
    if found.may_have_gone_back:
        await connection.execute(_SKIP_POSITIONS, last_position)
        await connection.execute(_GONE_BACK, _RECOVERIES.encode(found), found.needs_operator)


async def mark_read(database: Database, first_seq: int) -> None:
    """`first_seq` names the recovery, since another may have come meanwhile."""
    sql = "UPDATE installation SET is_unread = false WHERE is_unread AND first_seq = $1"
    await database.fetch(sql, first_seq)


async def accept_loss(database: Database) -> bool:
    """Returns whether sending was held for that."""
    sql = """
        UPDATE installation SET awaits_operator = false, opened_at = now()
        WHERE awaits_operator RETURNING 1
    """
    return bool(await database.fetch(sql))


async def open_again(connection: Connection) -> None:
    """Commits a comparison, and wakes the dispatchers."""
    await connection.execute(
        f"UPDATE installation SET opened_at = clock_timestamp(); COMMIT; NOTIFY {OUTBOX_CHANNEL}"
    )
