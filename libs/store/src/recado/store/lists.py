"""Pages of the smaller tables, newest first."""

from collections.abc import Sequence
from typing import Any

from recado.domain.accounts.account import Account
from recado.domain.contacts.contact import OptOut
from recado.domain.tenants.directory import Ticket
from recado.store.database import Database
from recado.store.portions import first_rows
from recado.store.snapshot import Snapshot
from recado.store.tables import CAMPAIGNS, OPT_OUTS, TICKET_MESSAGES, TICKETS, Table

_TICKET_MESSAGES = "tenant = $1 AND ticket_id = {} AND created_at >= {}"
_NEWEST_FIRST = "created_at DESC, id DESC"


async def _page(
    view: Snapshot[Any],
    table: Table[Any],
    where: str,
    order: str,
    span: tuple[int, int],
    *arguments: object,
) -> tuple[list[str], int]:
    """The ids, and the total. The tenant is `$1`."""
    source = f"FROM {table.name} WHERE {where}"
    number = len(arguments) + 1
    ((total, ids),) = await view.connection.fetch(
        f"SELECT (SELECT count(*) {source}),"
        f" ARRAY(SELECT id {source} ORDER BY {order} OFFSET ${number + 1} LIMIT ${number + 2})",
        view.tenant,
        *arguments,
        *span,
    )
    return ids, total


async def tickets(view: Snapshot[Any], span: tuple[int, int]) -> tuple[list[Ticket], int]:
    ids, total = await _page(view, TICKETS, "tenant = $1 AND is_listed", _NEWEST_FIRST, span)
    return list(filter(None, await first_rows(view, TICKETS, ids))), total


async def opt_outs(
    view: Snapshot[Any], span: tuple[int, int], contact: str | None, number_part: str | None
) -> tuple[list[OptOut], int]:
    where, arguments = "tenant = $1 AND is_listed", []
    if contact is not None:
        where, arguments = f"{where} AND id = $2", [contact]
    elif number_part is not None:
        where, arguments = f"{where} AND strpos(number, $2) > 0", [number_part]
    ids, total = await _page(view, OPT_OUTS, where, _NEWEST_FIRST, span, *arguments)
    return list(filter(None, await first_rows(view, OPT_OUTS, ids))), total


async def campaign_ids(
    view: Snapshot[Any], account: Account, span: tuple[int, int]
) -> tuple[list[str], int]:
    where = "tenant = $1 AND account_id = $2 AND author = $3"
    return await _page(view, CAMPAIGNS, where, "created_at DESC", span, account.id, account.owner)


async def post_ids(
    view: Snapshot[Any], ticket: Ticket, span: tuple[int, int]
) -> tuple[list[str], int]:
    """Oldest first, as a conversation is read. An earlier ticket of the same id is left out."""
    where = _TICKET_MESSAGES.format("$2", "$3")
    return await _page(
        view, TICKET_MESSAGES, where, "created_at, arrival", span, ticket.id, ticket.created_at
    )


async def last_post_ids(view: Snapshot[Any], of: Sequence[Ticket]) -> list[str | None]:
    rows = await view.connection.fetch(
        f"""
        SELECT (
            SELECT id FROM ticket_message WHERE {_TICKET_MESSAGES.format("asked.ticket", "since")}
            ORDER BY created_at DESC, arrival DESC LIMIT 1
        ) FROM unnest($2::text[], $3::timestamptz[]) WITH ORDINALITY asked(ticket, since, n)
        ORDER BY n
        """,
        view.tenant,
        [ticket.id for ticket in of],
        [ticket.created_at for ticket in of],
    )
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
