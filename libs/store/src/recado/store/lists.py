"""Pages of the smaller tables. Users and accounts are by id, and the rest newest first."""

from collections.abc import Sequence
from typing import Any

from recado.domain.contacts.contact import OptOut
from recado.domain.tenants.directory import Ticket
from recado.store.database import Database
from recado.store.portions import first_rows
from recado.store.snapshot import Snapshot
from recado.store.tables import OPT_OUTS, TICKETS

# The offset and the limit.
Span = tuple[int, int]

# Each of these gives the ids of one page, and the total.
_TICKETS = """
    WITH listed AS NOT MATERIALIZED (SELECT * FROM ticket WHERE tenant = $1 AND is_listed)
    SELECT ARRAY(SELECT id FROM listed ORDER BY created_at DESC, id DESC OFFSET $2 LIMIT $3),
        count(*) FROM listed
"""
_OPT_OUTS = """
    WITH listed AS NOT MATERIALIZED (SELECT * FROM opt_out WHERE tenant = $1 AND is_listed)
    SELECT ARRAY(SELECT id FROM listed ORDER BY created_at DESC, id DESC OFFSET $2 LIMIT $3),
        count(*) FROM listed
"""
_OPT_OUTS_WITH_DIGITS = """
    WITH listed AS NOT MATERIALIZED (
        SELECT * FROM opt_out WHERE tenant = $1 AND is_listed AND strpos(number, $4) > 0
    )
    SELECT ARRAY(SELECT id FROM listed ORDER BY created_at DESC, id DESC OFFSET $2 LIMIT $3),
        count(*) FROM listed
"""
_OPT_OUT_OF_CONTACT = """
    WITH listed AS (SELECT id FROM opt_out WHERE tenant = $1 AND id = $4 AND is_listed IS TRUE)
    SELECT ARRAY(SELECT id FROM listed OFFSET $2 LIMIT $3), count(*) FROM listed
"""
_CAMPAIGNS = """
    WITH listed AS NOT MATERIALIZED (
        SELECT * FROM campaign WHERE tenant = $1 AND account_id = $4 AND author = ANY($5::text[])
    )
    SELECT ARRAY(SELECT id FROM listed ORDER BY created_at DESC OFFSET $2 LIMIT $3), count(*)
    FROM listed
"""
_USERS = """
    WITH listed AS NOT MATERIALIZED (SELECT id FROM app_user WHERE tenant = $1)
    SELECT ARRAY(SELECT id FROM listed ORDER BY id OFFSET $2 LIMIT $3), count(*) FROM listed
"""
_ACCOUNTS = """
    WITH listed AS (SELECT id FROM binding WHERE tenant = $1 AND owner IS NOT NULL)
    SELECT ARRAY(SELECT id FROM listed ORDER BY id OFFSET $2 LIMIT $3), count(*) FROM listed
"""
# An earlier ticket may have had the same id, so only messages since this one's creation count.
_TICKET_MESSAGES = """
    WITH listed AS NOT MATERIALIZED (
        SELECT * FROM ticket_message WHERE tenant = $1 AND ticket_id = $4 AND created_at >= $5
    )
    SELECT ARRAY(SELECT id FROM listed ORDER BY created_at, arrival OFFSET $2 LIMIT $3), count(*)
    FROM listed
"""
_LAST_TICKET_MESSAGES = """
    SELECT (
        SELECT id FROM ticket_message
        WHERE tenant = $1 AND ticket_id = asked.ticket AND created_at >= asked.since
        ORDER BY created_at DESC, arrival DESC LIMIT 1
    ) FROM unnest($2::text[], $3::timestamptz[]) WITH ORDINALITY asked(ticket, since, n) ORDER BY n
"""


async def _page(view: Snapshot[Any], sql: str, span: Span, *more: object) -> tuple[list[str], int]:
    ((ids, total),) = await view.connection.fetch(sql, view.tenant, *span, *more)
    return ids, total


async def tickets(view: Snapshot[Any], span: Span) -> tuple[list[Ticket], int]:
    ids, total = await _page(view, _TICKETS, span)
    return list(filter(None, await first_rows(view, TICKETS, ids))), total


async def opt_outs(
    view: Snapshot[Any], span: Span, contact: str | None, digits: str | None
) -> tuple[list[OptOut], int]:
    sql = _OPT_OUT_OF_CONTACT if contact else _OPT_OUTS_WITH_DIGITS if digits else _OPT_OUTS
    ids, total = await _page(view, sql, span, *filter(None, [contact or digits]))
    return list(filter(None, await first_rows(view, OPT_OUTS, ids))), total


async def campaign_ids(
    view: Snapshot[Any], account_id: str, authors: Sequence[str], span: Span
) -> tuple[list[str], int]:
    return await _page(view, _CAMPAIGNS, span, account_id, authors)


async def user_ids(view: Snapshot[Any], span: Span) -> tuple[list[str], int]:
    return await _page(view, _USERS, span)


async def account_ids(view: Snapshot[Any], span: Span) -> tuple[list[str], int]:
    return await _page(view, _ACCOUNTS, span)


async def ticket_message_ids(
    view: Snapshot[Any], ticket: Ticket, span: Span
) -> tuple[list[str], int]:
    """Oldest first, as a conversation is read."""
    return await _page(view, _TICKET_MESSAGES, span, ticket.id, ticket.created_at)


async def last_ticket_message_ids(view: Snapshot[Any], of: Sequence[Ticket]) -> list[str | None]:
    asked = [it.id for it in of], [it.created_at for it in of]
    rows = await view.connection.fetch(_LAST_TICKET_MESSAGES, view.tenant, *asked)
    return [row[0] for row in rows]


async def opted_out_among(database: Database, tenant: str, contacts: Sequence[str]) -> set[str]:
    rows = await database.fetch(
        """
        SELECT state FROM unnest($2::text[]) contact,
            LATERAL (SELECT state FROM opt_out WHERE tenant = $1 AND id = contact OFFSET 0) found
        """,
        tenant,
        contacts,
        tenant=tenant,
    )
    return {it.contact for it in (OPT_OUTS.decode(row[0]) for row in rows) if not it.lifted}
