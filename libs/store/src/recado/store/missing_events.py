"""Sorts the topic's events, and keeps those that the database lacks.

A transaction's events may be in several partitions, and any of them may be there twice. The table
`missing_event` is empty at every commit. It is not a temporary one, which a role may not make.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from itertools import groupby

from msgspec import Struct

from recado.contracts.limits import MIB
from recado.store import carried, log, tenants
from recado.store.carried import Carried, Envelope
from recado.store.codec import encode
from recado.store.database import Connection

Event = tuple[Envelope, Carried]

STEP_BYTES = 2 * MIB
_EVENTS_PER_READ = 200
_LOG_ROWS_PER_READ = 20

_ADD = """
    INSERT INTO missing_event
    SELECT * FROM unnest($1::bigint[], $2::int[], $3::text[], $4::text[], $5::bytea[], $6::bytea[])
    ON CONFLICT DO NOTHING
"""
# An erasure that the database knows of may not have left its outbox yet.
_ERASURES = """
    SELECT tenant, max(position) FROM (
        SELECT tenant, position FROM missing_event WHERE type = 'TenantErased' UNION ALL
        SELECT tenant, position FROM outbox
        WHERE CASE WHEN contents = '{}' THEN position('"type":"TenantErased"' IN events) > 0 END
    ) erasures GROUP BY tenant
"""
# One that it knows of has left the tenant nothing, or only what came after.
_IS_ERASURE_MISSING = f"""
    SELECT ({tenants.EXISTS})
        AND NOT EXISTS (SELECT FROM log WHERE tenant = $1 AND position > $2)
        AND EXISTS (SELECT FROM missing_event WHERE position = $2)
"""
_LOG_SINCE = """
    SELECT lines FROM log WHERE tenant = $1 AND position >= coalesce((
        SELECT max(position) FROM log WHERE tenant = $1 AND position <= $2
    ), 0) ORDER BY position
"""
_FORGET = "DELETE FROM missing_event WHERE position = ANY($1::bigint[])"


class Transaction(Struct):
    tenant: str
    events: list[Event]
    # The log has a later one of the tenant. Only a campaign's rows draw their positions so early.
    is_out_of_order: bool


class MissingEvents:
    """It lives in the caller's transaction. Its methods are called in the order they stand in."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last_known: dict[str, int] = {}
        # By tenant and campaign, the positions of its rows.
        self._campaign_rows: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        self._accepted: set[tuple[str, str]] = set()
        self.last_position = 0

    async def add(self, events: Sequence[tuple[Envelope, bytes]]) -> None:
        """Each comes with its header."""
        rows = []
        for envelope, header in events:
            it, tenant = carried.read(header), envelope.tenantid
            rows.append((it.position, it.number, tenant, envelope.type, encode(envelope), header))
            self.last_position = max(self.last_position, it.position)
            if campaign := carried.campaign_of_row(envelope, it):
                self._campaign_rows[tenant, campaign].add(it.position)
            elif campaign := carried.accepted_campaign(envelope, it):
                self._accepted.add((tenant, campaign))
        if rows:
            await self._connection.execute(_ADD, *zip(*rows, strict=True))

    async def erase_tenants(self) -> int:
        """Applies tenants' erasures, and drops all before them. Returns how many it lacked."""
        connection, lacked = self._connection, 0
        for tenant, position in await connection.fetch(_ERASURES):
            if await connection.fetchval(_IS_ERASURE_MISSING, tenant, position):
                await tenants.delete_rows(connection, tenant)
                lacked += 1
            sql = "DELETE FROM missing_event WHERE tenant = $1 AND position <= $2"
            await connection.execute(sql, tenant, position)
        return lacked

    async def drop_known(self) -> None:
        firsts = "SELECT tenant, min(position) FROM missing_event GROUP BY tenant"
        for tenant, first in await self._connection.fetch(firsts):
            known: set[int] = set()
            rows = self._connection.cursor(_LOG_SINCE, tenant, first, prefetch=_LOG_ROWS_PER_READ)
            async for (row,) in rows:
                known.update(it.position for it in log.read_lines(log.lines_in(row)))
            self._last_known[tenant] = max(known, default=0)
            await self._connection.execute(_FORGET, list(known))

    async def drop_partial_campaigns(self) -> dict[str, list[str]]:
        """A campaign is taken in whole or not at all. Returns the ids of those that it drops."""
        dropped = defaultdict(list)
        for (tenant, campaign), positions in self._campaign_rows.items():
            if (tenant, campaign) in self._accepted:
                continue
            if await self._connection.fetch(f"{_FORGET} RETURNING 1", list(positions)):
                dropped[tenant].append(campaign)
        return dict(dropped)

    async def steps(self) -> AsyncIterator[list[Transaction]]:
        """Whole transactions of any tenants, in order, about `STEP_BYTES` at a time."""
        sql = "SELECT position, envelope, carried FROM missing_event ORDER BY position, number"
        rows: list[tuple[int, bytes, bytes]] = []
        size = 0
        async for position, envelope, header in self._connection.cursor(
            sql, prefetch=_EVENTS_PER_READ
        ):
            if size >= STEP_BYTES and position != rows[-1][0]:
                yield self._transactions(rows)
                rows, size = [], 0
            rows.append((position, envelope, header))
            size += len(envelope) + len(header)
        if rows:
            yield self._transactions(rows)

    async def clear(self) -> None:
        await self._connection.execute("DELETE FROM missing_event")

    def _transactions(self, rows: list[tuple[int, bytes, bytes]]) -> list[Transaction]:
        found = []
        for position, group in groupby(rows, lambda row: row[0]):
            events = [(carried.read_envelope(it[1]), carried.read(it[2])) for it in group]
            tenant = events[0][0].tenantid
            found.append(Transaction(tenant, events, position < self._last_known[tenant]))
        return found
