"""Sorts the topic's events, and gives those that the database lacks.

A transaction's events may be in several partitions, and any of them may be there twice. They are
sorted in `missing_event`, which is empty at every commit. A role may not make a temporary table.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from itertools import groupby

from msgspec import Struct

from recado.contracts.limits import MIB
from recado.domain import events as ev
from recado.domain.campaigns.campaign import is_original_row
from recado.store import carried, log, tenants
from recado.store.carried import Carried, Envelope
from recado.store.codec import encode
from recado.store.database import Connection
from recado.store.session import Entry

Event = tuple[Envelope, Carried]

STEP_BYTES = 4 * MIB
_EVENTS_PER_READ = 200
_LOG_ROWS_PER_READ = 20
_OF_UPLOADS = (log.NAMES[ev.MessageScheduled], log.NAMES[ev.CampaignAccepted])

_IN_ORDER = """
    SELECT DISTINCT ON (position, number) position, envelope, carried FROM missing_event
    ORDER BY position, number
"""
# The database knows of such an erasure, and has no log left to show that it had the earlier events.
_ERASURES_IN_OUTBOX = """
    SELECT tenant, position FROM outbox
    WHERE CASE WHEN contents = '{}' THEN position('"type":"TenantErased"' IN events) > 0 END
"""
# An erasure that it knows of has left the tenant nothing, or only what came after.
_LACKS_ERASURE = f"""
    SELECT ({tenants.EXISTS}) AND NOT EXISTS (SELECT FROM log WHERE tenant = $1 AND position > $2)
"""
_LOG_SINCE = """
    SELECT lines FROM log WHERE tenant = $1 AND position >= coalesce((
        SELECT max(position) FROM log WHERE tenant = $1 AND position <= $2
    ), 0) ORDER BY position
"""


class Transaction(Struct):
    tenant: str
    events: list[Event]
    # The tenant's last position that the database had.
    last_known: int

    @property
    def position(self) -> int:
        return self.events[0][1].position

    @property
    def is_out_of_order(self) -> bool:
        """Only a campaign's rows draw their positions so early."""
        return self.position < self.last_known


class _Campaign(Struct):
    """What the topic has of one upload: its transactions, its rows, and how many there were."""

    positions: set[int] = set()
    arrivals: set[int] = set()
    accepted: int | None = None


class MissingEvents:
    """It lives in the caller's transaction. Its public methods are called from first to last."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.last_position = 0
        # These three are positions by tenant: its first in the topic, its erasure, its last known.
        self._first: dict[str, int] = {}
        self._erased_at = defaultdict[str, int](int)
        self._last_known: dict[str, int] = {}
        self._campaigns: defaultdict[tuple[str, str], _Campaign] = defaultdict(_Campaign)
        self._dropped: set[int] = set()

    async def add(self, events: Sequence[tuple[Envelope, bytes]]) -> None:
        """Each comes with its header."""
        rows = []
        for envelope, header in events:
            it, tenant = carried.read(header), envelope.tenantid
            rows.append((it.position, it.number, encode(envelope), header))
            self.last_position = max(self.last_position, it.position)
            self._first[tenant] = min(self._first.get(tenant, it.position), it.position)
            if envelope.type == log.NAMES[ev.TenantErased]:
                self._erased_at[tenant] = max(self._erased_at[tenant], it.position)
            elif envelope.type in _OF_UPLOADS:
                self._note_upload(tenant, carried.entry_of(envelope, it))
        await self._connection.copy_records_to_table("missing_event", records=rows)

    def _note_upload(self, tenant: str, entry: Entry) -> None:
        event = entry.event
        if isinstance(event, ev.CampaignAccepted):
            campaign = self._campaigns[tenant, event.campaign_id]
            campaign.accepted = event.accepted
        elif isinstance(event, ev.MessageScheduled) and is_original_row(event):
            campaign = self._campaigns[tenant, event.target.campaign_id or ""]
            campaign.arrivals.add(event.arrival)
        else:
            return
        campaign.positions.add(entry.position)

    async def erase_tenants(self) -> int:
        """Applies tenants' erasures, and drops all before them. Returns how many it lacked."""
        connection, lacked = self._connection, 0
        for tenant, position in self._erased_at.items():
            if await connection.fetchval(_LACKS_ERASURE, tenant, position):
                await tenants.delete_rows(connection, tenant)
                lacked += 1
        for tenant, position in await connection.fetch(_ERASURES_IN_OUTBOX):
            self._erased_at[tenant] = max(self._erased_at[tenant], position)
        return lacked

    async def drop_known(self) -> None:
        for tenant, first in self._first.items():
            known: set[int] = set()
            rows = self._connection.cursor(_LOG_SINCE, tenant, first, prefetch=_LOG_ROWS_PER_READ)
            async for (row,) in rows:
                known.update(it.position for it in log.read_lines(log.lines_in(row)))
            self._last_known[tenant] = max(known, default=0)
            self._dropped |= known

    def drop_partial_campaigns(self) -> dict[str, list[str]]:
        """A campaign is taken in whole or not at all. Returns the ids of those that it drops."""
        dropped = defaultdict(list)
        for (tenant, campaign_id), campaign in self._campaigns.items():
            positions = campaign.positions
            is_lacked = not positions <= self._dropped and min(positions) > self._erased_at[tenant]
            if is_lacked and len(campaign.arrivals) != campaign.accepted:
                self._dropped |= positions
                dropped[tenant].append(campaign_id)
        return dict(dropped)

    async def steps(self) -> AsyncIterator[list[Transaction]]:
        """Whole transactions of any tenants, in order, about `STEP_BYTES` at a time."""
        rows: list[tuple[int, bytes, bytes]] = []
        size = 0
        in_order = self._connection.cursor(_IN_ORDER, prefetch=_EVENTS_PER_READ)
        async for position, envelope, header in in_order:
            if size >= STEP_BYTES and position != rows[-1][0]:
                yield self._transactions(rows)
                rows, size = [], 0
            if position not in self._dropped:
                rows.append((position, envelope, header))
                size += len(envelope) + len(header)
        yield self._transactions(rows)
        await self._connection.execute("DELETE FROM missing_event")

    def _transactions(self, rows: list[tuple[int, bytes, bytes]]) -> list[Transaction]:
        found = []
        for position, group in groupby(rows, lambda row: row[0]):
            events = [(carried.read_envelope(it[1]), carried.read(it[2])) for it in group]
            if position > self._erased_at[tenant := events[0][0].tenantid]:
                found.append(Transaction(tenant, events, self._last_known[tenant]))
        return found
