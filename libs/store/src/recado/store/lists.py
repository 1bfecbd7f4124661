"""Pages of the smaller tables, newest first."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from recado.domain.accounts import Account
from recado.domain.directory import OptOut, Ticket
from recado.store import keys
from recado.store.database import Database
from recado.store.messages import HAS_NUMBER_PART
from recado.store.snapshot import Snapshot
from recado.store.tables import ACCOUNTS, CAMPAIGNS, OPT_OUTS, POSTS, TICKETS, Table

_TICKET_MESSAGES = "ticket_key = {} AND created_at >= {}"
_LATEST_POST_FIRST = "created_at DESC, arrival DESC"


async def _page(
    view: Snapshot[Any],
    table: Table[Any],
    where: str,
    order: str,
    span: tuple[int, int],
    *arguments: object,
    column: str = "state",
) -> tuple[list[str], int]:
    source = f"FROM {table.name} WHERE {where}"
    number = len(arguments)
    rows = await view.connection.fetch(
        f"SELECT (SELECT count(*) {source}),"
        f" ARRAY(SELECT {column} {source} ORDER BY {order}"
        f" OFFSET ${number + 1} LIMIT ${number + 2})",
        *arguments,
        *span,
    )
    return rows[0][1], rows[0][0]


async def tickets(view: Snapshot[Any], span: tuple[int, int]) -> tuple[list[Ticket], int]:
    found, total = await _page(
        view, TICKETS, "list_key = $1", "created_at DESC, key DESC", span, view.prefix
    )
    return list(map(TICKETS.decode, found)), total


async def opt_outs(
    view: Snapshot[Any], span: tuple[int, int], contact: str | None, number_part: str | None
) -> tuple[list[OptOut], int]:
    where, arguments = "list_key = $1", [view.prefix]
    if contact is not None:
        # A lifted opt-out has no list key. Appending '' keeps the planner to the primary key.
        where, arguments = "key = $1 AND list_key || '' <> ''", [view.prefix + contact]
    elif number_part is not None:
        where += " AND " + HAS_NUMBER_PART.format("$2")
        arguments.append(number_part)
    found, total = await _page(view, OPT_OUTS, where, "created_at DESC, key DESC", span, *arguments)
    return list(map(OPT_OUTS.decode, found)), total


async def campaign_keys(
    view: Snapshot[Any], account: Account, span: tuple[int, int]
) -> tuple[list[str], int]:
    key = view.prefix + keys.within(account.id, account.owner)
    return await _page(view, CAMPAIGNS, "list_key = $1", "created_at DESC", span, key, column="key")


async def post_keys(
    view: Snapshot[Any], ticket: Ticket, span: tuple[int, int]
) -> tuple[list[str], int]:
    """Oldest first, as a conversation is read. An earlier ticket of the same id is left out."""
    where, key = _TICKET_MESSAGES.format("$1", "$2"), view.prefix + ticket.id
    return await _page(
        view, POSTS, where, "created_at, arrival", span, key, ticket.created_at, column="key"
    )


async def last_post_keys(view: Snapshot[Any], of: Sequence[Ticket]) -> list[str | None]:
    rows = await view.connection.fetch(
        f"""
        SELECT (
            SELECT key FROM ticket_message WHERE {_TICKET_MESSAGES.format("asked.key", "since")}
            ORDER BY {_LATEST_POST_FIRST} LIMIT 1
        ) FROM unnest($1::text[], $2::timestamptz[]) WITH ORDINALITY asked(key, since, n) ORDER BY n
        """,
        [view.prefix + ticket.id for ticket in of],
        [ticket.created_at for ticket in of],
    )
    return [row[0] for row in rows]


async def opted_out_among(database: Database, tenant: str, contacts: Sequence[str]) -> set[str]:
    prefix = keys.part(tenant)
    rows = await database.fetch(
        "SELECT state FROM opt_out WHERE key = ANY($1::text[])",
        [prefix + c for c in contacts],
        tenant=tenant,
    )
    return {
        entry.contact for entry in (OPT_OUTS.decode(row[0]) for row in rows) if not entry.lifted
    }


_BOUND_ACCOUNTS = """
    SELECT key, (SELECT state FROM account WHERE account.key = binding.key) FROM binding WHERE {}
"""


async def _accounts(database: Database, where: str, *args: object) -> list[tuple[str, Account]]:
    rows = await database.fetch(_BOUND_ACCOUNTS.format(where), *args)
    return [(keys.split(key)[0], ACCOUNTS.decode(state)) for key, state in rows]


async def account_of_instance(database: Database, instance: str) -> tuple[str, Account] | None:
    return next(iter(await _accounts(database, "instance = $1", instance)), None)


async def accounts_in_phase(
    database: Database, start: float, stop: float
) -> list[tuple[str, Account]]:
    """The accounts whose fixed phase, a fraction from 0 to 1, lies in [start, stop)."""
    bounds = (int(start * 2**32), int(stop * 2**32))
    return await _accounts(database, "phase >= $1 AND phase < $2", *bounds)


async def accounts_in_need_of_a_check(
    database: Database, bound_since: datetime
) -> list[tuple[str, Account]]:
    """Those that an outage of the gateway holds, and those that were bound a moment ago."""
    where = """phase + 0 IS NOT NULL AND key = ANY(ARRAY(
        SELECT key FROM account WHERE pause_reason = 'gateway_unreachable'
        UNION ALL SELECT key FROM binding WHERE changed_at >= $1
    ))"""
    return await _accounts(database, where, bound_since)


async def account_ids(database: Database, tenant: str | None) -> list[tuple[str, str]]:
    prefix = "" if tenant is None else keys.part(tenant)
    rows = await database.fetch(
        "SELECT key FROM binding WHERE starts_with(key, $1) AND phase IS NOT NULL", prefix
    )
    return [keys.split(row[0]) for row in rows]


async def knows_tenant(database: Database, tenant: str) -> bool:
    sql = """
        SELECT EXISTS (SELECT FROM log WHERE tenant = $1)
            OR EXISTS (SELECT FROM tenant WHERE key = $2)
    """
    return bool(await database.value(sql, tenant, keys.part(tenant)))
