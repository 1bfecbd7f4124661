"""Lists of messages, with or without pages.

Callers choose the filters, so these statements are put together. A filter that is not asked for is
left out, since only then can a deep page or a count stay within the index.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from recado.contracts.words import Status
from recado.store.arguments import Arguments
from recado.store.loading import padded
from recado.store.lookups import STAGES, Key
from recado.store.snapshot import Snapshot

# How many ids of a list with no pages are held at a time.
IDS_AT_ONCE = 20_000

# Each of these names one index, as a condition on a key `q(a, b, c)`. `lookups.py` explains them.
JOBS = 'tenant = q.tenant COLLATE "POSIX" AND account_id = q.a AND author = q.b AND kind = q.c'
SCHEDULED = 'tenant = q.tenant COLLATE "POSIX" AND author = q.a AND kind IS NULL'
BY_TICKET = 'tenant = q.tenant COLLATE "POSIX" AND ticket_id = q.a'
BY_CAMPAIGN = "campaign_id = q.a AND (tenant = q.tenant) IS TRUE"
BY_CONTACT = "contact = q.a AND (tenant = q.tenant) IS TRUE"

ASKED = """(
    SELECT $1::text AS tenant, a, b, c, wanted_stage
    FROM unnest($2::text[], $3::text[], $4::text[]) keys(a, b, c), unnest($5::text[]) wanted_stage
) q"""


def stages_of(status: Status | None) -> tuple[str, ...]:
    if status is None:
        return STAGES
    return (status,) if is_claimed_in(status) is None else ("open",)


def is_claimed_in(status: Status | None) -> bool | None:
    """What tells apart the two statuses of the stage `open`."""
    return status == "processing" if status in ("pending", "processing") else None


class Where(Struct, frozen=True):
    """Messages found by one index, and then narrowed by the other fields."""

    index: str
    keys: Sequence[Key]
    stages: Sequence[str]
    account_id: str | None = None
    authors: Sequence[str] | None = None
    kinds: Sequence[str] | None = None
    campaign_id: str | None = None
    contact: str | None = None
    is_claimed: bool | None = None
    number_part: str | None = None
    sub_queues: Sequence[str] | None = None
    arrival: int | None = None

    def sql(self, tenant: str) -> tuple[str, Arguments]:
        """The condition on a row of `ASKED`, and the arguments of both."""
        keys = [padded(key) for key in self.keys]
        columns = ([key[n] for key in keys] for n in range(3))
        arguments = Arguments([tenant, *columns, list(self.stages)])
        condition = f"{self.index} AND stage = q.wanted_stage"
        if (narrowing := self.narrowing(arguments)) != "true":
            condition += f" AND {narrowing}"
        return condition, arguments

    def narrowing(self, arguments: Arguments) -> str:
        """The condition of all but the index and the stages. It adds its arguments."""
        tests = arguments.tests(
            ("account_id = {}", self.account_id),
            ("author = ANY({}::text[])", self.authors),
            ("kind = ANY({}::text[])", self.kinds),
            ("campaign_id = {}", self.campaign_id),
            ("contact = {}", self.contact),
            ("is_claimed = {}", self.is_claimed),
            ("arrival = {}", self.arrival),
            # Written so, the ids are hashed once, and there may be thousands.
            ("sub_queue IN (SELECT unnest({}::text[]))", self.sub_queues),
            ("strpos(number, {}) > 0", self.number_part),
        )
        # `IS TRUE` keeps the planner from choosing another index for these.
        return f"({' AND '.join(tests)}) IS TRUE" if tests else "true"


async def _ids_in_order(
    view: Snapshot[Any],
    where: Where,
    order: str,
    span: tuple[int, int],
    after: Sequence[object] = (),
) -> list[Any]:
    """Each as its id, time and arrival. `after` has the values of `order` to go on behind."""
    condition, arguments = where.sql(view.tenant)
    if after:
        condition += f" AND ({order}) > ({', '.join(map(arguments.add, after))})"
    skip, take = (f"{arguments.add(it)}::bigint" for it in span)
    # The rows that a page skips are passed in the index alone, which does not have the id.
    return await view.connection.fetch(
        f"""
        SELECT (
            SELECT id FROM message WHERE {where.index} AND stage = q.wanted_stage
            AND (sort_at, arrival) >= (q.sort_at, q.arrival) ORDER BY sort_at, arrival LIMIT 1
        ), sort_at, arrival FROM (
            SELECT * FROM {ASKED}, LATERAL (
                SELECT sort_at, arrival FROM message WHERE {condition}
                ORDER BY {order} LIMIT {skip} + {take}
            ) found ORDER BY {order} OFFSET {skip} LIMIT {take}
        ) q ORDER BY {order}
        """,
        *arguments,
    )


async def page(
    view: Snapshot[Any], where: Where, offset: int, limit: int, *, newest_first: bool = False
) -> list[str]:
    """The messages' ids."""
    order = "sort_at DESC, arrival DESC" if newest_first else "sort_at, arrival"
    return [row[0] for row in await _ids_in_order(view, where, order, (offset, limit))]


async def next_ids(
    view: Snapshot[Any], where: Where, after: Sequence[object], *, by_arrival: bool
) -> tuple[list[str], Sequence[object] | None]:
    """The next ids of a list with no pages, and the `after` of those that follow, if any may."""
    order = "arrival" if by_arrival else "sort_at, arrival"
    rows = await _ids_in_order(view, where, order, (0, IDS_AT_ONCE), after)
    following = rows[-1][2 if by_arrival else 1 :] if len(rows) == IDS_AT_ONCE else None
    return [row[0] for row in rows], following


async def count(view: Snapshot[Any], where: Where) -> int:
    condition, arguments = where.sql(view.tenant)
    found = f"{ASKED}, LATERAL (SELECT FROM message WHERE {condition} ORDER BY sort_at) found"
    return int(await view.connection.fetchval(f"SELECT count(*) FROM {found}", *arguments))


async def sent_by_hour(
    view: Snapshot[Any], jobs: Sequence[Key], since: datetime
) -> dict[datetime, int]:
    condition, arguments = Where(JOBS, jobs, ["sent"]).sql(view.tenant)
    rows = await view.connection.fetch(
        f"""
        SELECT date_bin('1 hour', sort_at, $6), count(*) FROM {ASKED}, LATERAL (
            SELECT sort_at FROM message WHERE {condition} AND sort_at >= $6 ORDER BY sort_at
        ) found GROUP BY 1
        """,
        *arguments,
        since,
    )
    return {row[0]: row[1] for row in rows}
