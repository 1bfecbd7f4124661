"""Finds what has fallen due. A lease only spaces out repeats; it never keeps anyone from acting."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from recado.store import keys
from recado.store.database import Database
from recado.store.tables import ACCOUNTS, MESSAGES, TENANTS, Table

Ref = tuple[str, str]
LOOK_UP_FOR = "1 day"
_TIMED: tuple[Table[Any], ...] = (MESSAGES, ACCOUNTS, TENANTS)

_TENANT = "split_part(key, '/', 1)"
# Each step jumps to the next tenant in the index, however many timers each has.
_TENANTS_WITH_TIMERS = f"""
    WITH RECURSIVE tenants(name) AS (
        (SELECT {_TENANT} FROM message WHERE timer_at IS NOT NULL ORDER BY 1 LIMIT 1)
        UNION ALL SELECT (
            SELECT {_TENANT} FROM message WHERE timer_at IS NOT NULL AND {_TENANT} > name
            ORDER BY 1 LIMIT 1
        ) FROM tenants WHERE name IS NOT NULL
    )
    SELECT name FROM tenants WHERE name IS NOT NULL
"""
# Those to be posted come first and in order, even while a whole campaign expires. A message that
# keeps waiting is looked at less and less often.
_LEASE_MESSAGES = f"""
    WITH due AS MATERIALIZED (
        SELECT key
        FROM unnest($1::text[]) asked(tenant), unnest(ARRAY[true, false]) to_post, LATERAL (
            SELECT key FROM message
            WHERE {_TENANT} = asked.tenant AND (line_key IS NULL) = to_post AND timer_at <= now()
            ORDER BY timer_at, arrival LIMIT $2 FOR UPDATE SKIP LOCKED
        ) found LIMIT $2 * 20
    ),
    leased AS (
        UPDATE message
        SET timer_at = now() + least(greatest((now() - ready_at) / 2, '0.2 seconds'), '30 seconds')
        WHERE key = ANY(ARRAY(SELECT key FROM due))
    )
    SELECT key FROM due
"""


class Offer(Struct, gc=False):
    tenant: str
    account_id: str
    instance: str
    due_at: datetime


def _due(table: str, column: str, until: str = "now()") -> str:
    return f"""
        SELECT key, {column} AS due FROM {table} WHERE {column} <= {until}
        ORDER BY {column} LIMIT $1 FOR UPDATE SKIP LOCKED
    """


async def next_offer(database: Database) -> tuple[datetime, datetime | None]:
    """Now, and the earliest offer."""
    (row,) = await database.fetch("SELECT clock_timestamp(), min(offer_at) FROM account")
    return row[0], row[1]


async def next_timers(database: Database) -> tuple[datetime, dict[Table[Any], datetime | None]]:
    """Now, and each table's earliest timer."""
    earliest = ", ".join(f"(SELECT min(timer_at) FROM {table.name})" for table in _TIMED)
    ((now, *times),) = await database.fetch(f"SELECT clock_timestamp(), {earliest}")
    return now, dict(zip(_TIMED, times, strict=True))


async def lease_offers(
    database: Database, most: int, *, ahead: timedelta, lease: timedelta
) -> list[Offer]:
    rows = await database.fetch(
        f"""
        WITH due AS MATERIALIZED ({_due("account", "offer_at", "now() + $2::interval")}),
        leased AS (
            UPDATE account SET offer_at = greatest(offer_at, now()) + $3::interval
            WHERE key = ANY(ARRAY(SELECT key FROM due))
        )
        SELECT key, (SELECT instance FROM account WHERE account.key = due.key), due FROM due
        """,
        most,
        ahead,
        lease,
    )
    return [Offer(*keys.split(key), instance, due_at) for key, instance, due_at in rows]


async def lease_timers(database: Database, table: Table[Any], most: int) -> list[Ref]:
    """For accounts and tenants, which have too few timers for one tenant's to hide another's."""
    rows = await database.fetch(
        f"""
        UPDATE {table.name} SET timer_at = now() + interval '1 second'
        WHERE key = ANY(ARRAY(SELECT key FROM ({_due(table.name, "timer_at")}) due)) RETURNING key
        """,
        most,
    )
    return [keys.split(key) for (key,) in rows]


async def lease_message_timers(
    database: Database, most: int, without: Collection[str]
) -> list[Ref]:
    """Up to `most` of each tenant, and as many again of those that are to be posted."""
    earliest = await database.fetch(
        f"SELECT {_TENANT} FROM message WHERE timer_at <= now() ORDER BY timer_at LIMIT $1", most
    )
    # One tenant's backlog may hide the others' timers, so then every tenant is looked at.
    found = earliest if len(earliest) < most else await database.fetch(_TENANTS_WITH_TIMERS)
    tenants = {row[0] for row in found} - {keys.part(tenant)[:-1] for tenant in without}
    rows = await database.fetch(_LEASE_MESSAGES, list(tenants), most) if tenants else []
    return [keys.split(key) for (key,) in rows]


async def lease_lookups(database: Database, most: int) -> list[Ref]:
    """Unconfirmed sends to look for at the gateway again: soon at first, then rarely, for a day."""
    age = "now() - (state::json ->> 'doubted_since')::timestamptz"
    rows = await database.fetch(
        f"""
        UPDATE message SET lookup_at = CASE WHEN {age} < '{LOOK_UP_FOR}'
            THEN now() + greatest(({age}) / 4, '1 second') END
        WHERE key = ANY(ARRAY(SELECT key FROM ({_due("message", "lookup_at")}) due))
        RETURNING key
        """,
        most,
    )
    return [keys.split(key) for (key,) in rows]


async def offer_overdue(database: Database, most: int) -> list[Offer]:
    """Brings forward the offers of accounts that have something overdue and are not held."""
    rows = await database.fetch(
        """
        UPDATE account SET offer_at = least(offer_at, now()) WHERE key = ANY(ARRAY(
            SELECT key FROM account WHERE due_at <= now() AND pause_reason IS NULL
            ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED
        )) RETURNING key, instance, offer_at
        """,
        most,
    )
    return [Offer(*keys.split(key), instance, due_at) for key, instance, due_at in rows]
