"""Waiting messages in the order of their sub-queues, packed, since there may be a million."""

import struct
from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct

from recado.store.arguments import Arguments
from recado.store.lookups import SortKey
from recado.store.messages import Where
from recado.store.snapshot import Snapshot

# The ready time in microseconds since Postgres's epoch, the arrival, the sub-queue's number,
# and whether the message is wanted. The bytes sort as the messages do.
_PACKED = struct.Struct(">qqi?")
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_EPOCH_SECONDS = _EPOCH.timestamp()


class SubQueueToRead(Struct, frozen=True, gc=False):
    id: str
    rank: int
    bound: SortKey


class SortKeys:
    """As a sequence, it gives each message's ready time in Unix seconds."""

    def __init__(self, sub_queues: Sequence[SubQueueToRead], packed: bytes) -> None:
        self._sub_queues = sub_queues
        self._packed = packed
        # A byte for each message, which is 1 where it is wanted.
        self.wanted = packed[_PACKED.size - 1 :: _PACKED.size]

    def __len__(self) -> int:
        return len(self.wanted)

    def __getitem__(self, index: int) -> float:
        microseconds: int = _PACKED.unpack_from(self._packed, index * _PACKED.size)[0]
        return _EPOCH_SECONDS + microseconds / 1e6

    def address(self, index: int) -> tuple[str, SortKey]:
        """The message's sub-queue, and its sort key there."""
        ready, arrival, sub_queue, _ = _PACKED.unpack_from(self._packed, index * _PACKED.size)
        return self._sub_queues[sub_queue].id, (_EPOCH + timedelta(microseconds=ready), arrival)

    def keep(self, most: int, before: SortKey | None) -> None:
        if before is not None:
            ahead = bisect_left(range(len(self)), before, key=lambda at: self.address(at)[1])
            most = min(most, ahead)
        self.wanted = self.wanted[:most]


async def read(
    view: Snapshot[Any],
    account_id: str,
    sub_queues: Sequence[SubQueueToRead],
    depth: int,
    wanted: Where,
) -> dict[int, SortKeys]:
    """The first `depth` of each sub-queue, merged by rank, without those being sent.

    Only the narrowing of `wanted` counts here, and not its index.
    """
    fixed = [
        [sub_queue.id for sub_queue in sub_queues],
        [sub_queue.rank for sub_queue in sub_queues],
        [sub_queue.bound[0] for sub_queue in sub_queues],
        [sub_queue.bound[1] for sub_queue in sub_queues],
        depth,
        view.tenant,
        account_id,
    ]
    arguments = Arguments(fixed)
    is_wanted = wanted.narrowing(arguments)
    rows = await view.connection.fetch(
        f"""
        SELECT rank, string_agg(place, '' ORDER BY place)
        FROM unnest($1::text[], $2::int[], $3::timestamptz[], $4::bigint[])
            WITH ORDINALITY asked(name, rank, at, number, n), LATERAL (
            SELECT timestamptz_send(ready_at) || int8send(arrival) || int4send(n::int - 1)
                || boolsend({is_wanted})
            FROM message WHERE tenant = $6 AND account_id = $7 AND sub_queue = asked.name
                AND (ready_at, arrival) >= (asked.at, asked.number) AND NOT is_claimed
            ORDER BY ready_at, arrival LIMIT $5
        ) found(place) GROUP BY rank
        """,
        *arguments,
    )
    packed = dict(map(tuple, rows))
    return {
        rank: SortKeys(sub_queues, packed.get(rank, b""))
        for rank in {sub_queue.rank for sub_queue in sub_queues}
    }


async def ids_at(
    view: Snapshot[Any], account_id: str, addresses: Sequence[tuple[str, SortKey]]
) -> list[str]:
    rows = await view.connection.fetch(
        """
        SELECT (
            SELECT id FROM message
            WHERE tenant = $4 AND account_id = $5 AND sub_queue = asked.name
            AND (ready_at, arrival) >= (asked.at, asked.number) ORDER BY ready_at, arrival LIMIT 1
        ) FROM unnest($1::text[], $2::timestamptz[], $3::bigint[])
            WITH ORDINALITY asked(name, at, number, n) ORDER BY n
        """,
        [sub_queue for sub_queue, _ in addresses],
        [place[0] for _, place in addresses],
        [place[1] for _, place in addresses],
        view.tenant,
        account_id,
    )
    return [row[0] for row in rows]
