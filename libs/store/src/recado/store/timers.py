"""Finds what has fallen due. A lease only spaces out repeats; it never keeps anyone from acting."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from recado.store.database import Database
from recado.store.tables import ACCOUNTS, CAMPAIGNS, MESSAGES, TENANTS, Table

Ref = tuple[str, str]
WITH_TIMERS: tuple[Table[Any], ...] = (MESSAGES, ACCOUNTS, CAMPAIGNS, TENANTS)
_NEXT_TIMERS = "SELECT clock_timestamp(), " + ", ".join(
    f"(SELECT min(timer_at) FROM {table.name})" for table in WITH_TIMERS
)
_EARLIEST_TIMERS = "SELECT tenant FROM message WHERE timer_at <= now() ORDER BY timer_at LIMIT $1"

# Each step jumps to the next tenant in the index, however many timers each has.
_TENANTS_WITH_TIMERS = """
    WITH RECURSIVE tenants(name) AS (
        SELECT '' COLLATE "C" UNION ALL SELECT (
            SELECT tenant FROM message WHERE timer_at IS NOT NULL AND tenant > tenants.name
            ORDER BY tenant, sub_queue IS NULL, timer_at LIMIT 1
        ) FROM tenants WHERE name IS NOT NULL
    )
    SELECT name FROM tenants WHERE name > ''
"""
_LOOK_AGAIN_AT = "now() + least(greatest((now() - ready_at) / 2, '0.2 seconds'), '30 seconds')"
# Those to be posted come first and in order, even while a whole campaign expires. A message that
# keeps waiting is looked at less and less often, and in a queue at whole seconds, so that many
# share a transaction.
_LEASE_MESSAGES = f"""
    WITH due AS MATERIALIZED (
        SELECT found.* FROM unnest($1::text[]) asked, unnest(ARRAY[true, false]) to_post, LATERAL (
            SELECT ctid AS place, tenant, id FROM message
            WHERE tenant = asked AND (sub_queue IS NULL) = to_post AND timer_at <= now()
            ORDER BY timer_at, arrival LIMIT $2 FOR UPDATE SKIP LOCKED
        ) found LIMIT $2 * 20
    ),
    leased AS (
        UPDATE message
        SET timer_at = CASE WHEN sub_queue IS NULL THEN {_LOOK_AGAIN_AT}
            ELSE date_trunc('second', {_LOOK_AGAIN_AT}) + '1 second' END
        WHERE ctid = ANY(ARRAY(SELECT place FROM due))
    )
    SELECT tenant, id FROM due
"""
_WAKE_POSTS = """
    UPDATE message SET timer_at = now() WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM message WHERE timer_at > now() AND timer_at <= now() + '30 seconds'
        AND (sub_queue IS NULL AND ready_at <= now()) IS TRUE
        ORDER BY timer_at FOR UPDATE SKIP LOCKED
    ))
"""
_LEASE_TIMERS = """
    UPDATE {table} SET timer_at = now() + interval '1 second' WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM {table} WHERE timer_at <= now()
        ORDER BY timer_at LIMIT $1 FOR UPDATE SKIP LOCKED
    )) RETURNING tenant, id
"""
_LEASE_LOOKUPS = """
    UPDATE message SET lookup_at = CASE WHEN now() - unconfirmed_since < '1 day'
        THEN now() + greatest((now() - unconfirmed_since) / 4, '1 second') END
    WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM message WHERE lookup_at <= now()
        ORDER BY lookup_at LIMIT $1 FOR UPDATE SKIP LOCKED
    )) RETURNING tenant, id
"""
_LEASE_OFFERS = """
    WITH due AS MATERIALIZED (
        SELECT ctid AS place, tenant, id, gateway, instance, offer_at FROM account
        WHERE offer_at <= now() + $2::interval ORDER BY offer_at LIMIT $1 FOR UPDATE SKIP LOCKED
    ),
    leased AS (
        UPDATE account SET offer_at = greatest(offer_at, now()) + $3::interval
        WHERE ctid = ANY(ARRAY(SELECT place FROM due))
    )
    SELECT tenant, id, gateway, instance, offer_at FROM due
"""
_OFFER_OVERDUE = """
    UPDATE account SET offer_at = least(offer_at, now()) WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM account WHERE due_at <= now() AND pause_reason IS NULL
        ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED
    )) RETURNING tenant, id, gateway, instance, offer_at
"""


class Offer(Struct, gc=False):
    tenant: str
    account_id: str
    gateway: str
    instance: str
    due_at: datetime


async def next_offer(database: Database) -> tuple[datetime, datetime | None]:
    """The present time, and that of the earliest offer."""
    (row,) = await database.fetch("SELECT clock_timestamp(), min(offer_at) FROM account")
    return row[0], row[1]


async def next_timers(database: Database) -> tuple[datetime, dict[Table[Any], datetime | None]]:
    """The present time, and each table's earliest timer."""
    ((now, *times),) = await database.fetch(_NEXT_TIMERS)
    return now, dict(zip(WITH_TIMERS, times, strict=True))


async def lease_offers(
    database: Database, most: int, *, ahead: timedelta, lease: timedelta
) -> list[Offer]:
    return [Offer(*row) for row in await database.fetch(_LEASE_OFFERS, most, ahead, lease)]


async def lease_timers(database: Database, table: Table[Any], most: int) -> list[Ref]:
    """Not for messages, whose timers are so many that one tenant's could hide another's."""
    return list(map(tuple, await database.fetch(_LEASE_TIMERS.format(table=table.name), most)))


async def lease_message_timers(
    database: Database, most: int, without: Collection[str]
) -> list[Ref]:
    """Up to `most` of each tenant, and as many again of those that are to be posted."""
    earliest = await database.fetch(_EARLIEST_TIMERS, most)
    # One tenant's backlog may hide the others' timers, so then every tenant is looked at.
    found = earliest if len(earliest) < most else await database.fetch(_TENANTS_WITH_TIMERS)
    tenants = {row[0] for row in found}.difference(without)
    rows = await database.fetch(_LEASE_MESSAGES, list(tenants), most) if tenants else []
    return list(map(tuple, rows))


async def wake_overdue_posts(database: Database) -> None:
    """A note that a hold has kept waiting is looked at ever more rarely, until this is called."""
    await database.fetch(_WAKE_POSTS)


async def lease_lookups(database: Database, most: int) -> list[Ref]:
    """Unconfirmed sends to look for at the gateway again: soon at first, then rarely, for a day."""
    return list(map(tuple, await database.fetch(_LEASE_LOOKUPS, most)))


async def offer_overdue(database: Database, most: int) -> list[Offer]:
    """Brings forward the offers of accounts that have something overdue and are not held."""
    return [Offer(*row) for row in await database.fetch(_OFFER_OVERDUE, most)]
