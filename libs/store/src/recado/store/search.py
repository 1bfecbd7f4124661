"""Finds a tenant's messages of any author and either origin, newest first.

A filter that has an index of its own picks the rows, which are then sorted. Without one, the index
`message_newest` is walked, and it has all that the other filters ask.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from recado.store.arguments import Arguments
from recado.store.lookups import STAGES, SortKey
from recado.store.snapshot import Snapshot


class Own(Struct, frozen=True):
    """What one user may see: what they wrote, as transfers of accounts have changed that."""

    user: str
    # Their jobs on these accounts now belong to another.
    handed_on: Sequence[str]
    # Each of these is an account, and a former owner whose jobs there are theirs.
    taken_over: Sequence[tuple[str, str]]


class Search(Struct, frozen=True):
    stages: Sequence[str] = STAGES
    reference: str | None = None
    contacts: Sequence[str] | None = None
    ticket_id: str | None = None
    campaign_id: str | None = None
    account_id: str | None = None
    author: str | None = None
    is_job: bool | None = None
    is_claimed: bool | None = None
    since: datetime | None = None
    until: datetime | None = None
    own: Own | None = None


async def page(
    view: Snapshot[Any], search: Search, before: SortKey | None, most: int
) -> list[tuple[str, SortKey]]:
    """The ids, each with the place from which a next page goes on."""
    sql, arguments = statement(view.tenant, search, before, most)
    return [(row[0], (row[1], row[2])) for row in await view.connection.fetch(sql, *arguments)]


def statement(
    tenant: str, search: Search, before: SortKey | None, most: int
) -> tuple[str, list[Any]]:
    arguments = Arguments([tenant, search.stages, most])
    by_own_index = arguments.tests(
        ('tenant = $1 COLLATE "POSIX" AND reference = {}', search.reference),
        ("contact = ANY({}::text[]) AND (tenant = $1) IS TRUE", search.contacts),
        ('tenant = $1 COLLATE "POSIX" AND ticket_id = {}', search.ticket_id),
        ("campaign_id = {} AND (tenant = $1) IS TRUE", search.campaign_id),
    )
    in_newest = arguments.tests(
        ("created_at >= {}", search.since),
        ("created_at <= {}", search.until),
        ("is_job = {}", search.is_job),
        ("author = {}", search.author),
        ("account_id = {}", search.account_id),
    )
    others = arguments.tests(("is_claimed = {}", search.is_claimed))
    if (own := search.own) is not None:
        if not own.taken_over:
            in_newest += arguments.tests(("author = {}", own.user))
        others += [_is_own(own, arguments)] if own.handed_on or own.taken_over else []

    if by_own_index:
        # Each of these indexes has the arrival, which rises with the time of creation.
        order, others = "arrival DESC", [*others, *by_own_index[1:], *in_newest]
        indexed = [by_own_index[0], *arguments.tests(("arrival < {}", before and before[1]))]
    else:
        order = "created_at DESC, arrival DESC"
        indexed = ["tenant = $1 COLLATE \"POSIX\" AND created_at > '-infinity'", *in_newest]
        if before is not None:
            indexed.append(f"(created_at, arrival) < ({', '.join(map(arguments.add, before))})")
    # `IS TRUE` keeps the planner from choosing another index for the others.
    condition = " AND ".join([*indexed, *(f"({it}) IS TRUE" for it in others)])
    sql = f"""
        SELECT id, created_at, arrival FROM unnest($2::text[]) wanted_stage, LATERAL (
            SELECT id, created_at, arrival FROM message WHERE stage = wanted_stage AND {condition}
            ORDER BY {order} LIMIT $3
        ) found ORDER BY {order} LIMIT $3
    """
    return sql, arguments


def _is_own(own: Own, arguments: Arguments) -> str:
    accounts, authors = ([it[n] for it in own.taken_over] for n in (0, 1))
    return """
        author = {} AND NOT (is_job AND account_id = ANY({}::text[]))
        OR is_job AND (account_id, author) IN (SELECT * FROM unnest({}::text[], {}::text[]))
    """.format(*map(arguments.add, (own.user, own.handed_on, accounts, authors)))
