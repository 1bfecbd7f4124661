"""Reads a room's frames. A row holds one transaction's frames, and the `seq` of its last."""

from collections.abc import Sequence
from typing import NamedTuple

from recado.contracts.limits import KIB, MIB
from recado.store.database import Database

Room = tuple[str, str]
ROWS_PER_READ = 32
# A read ends with the row that takes it past these sizes.
BYTES_PER_TENANT = 512 * KIB
BYTES_PER_READ = 4 * MIB

_LATEST = """
    SELECT greatest(max(last_seq), (SELECT first_seq FROM installation))
    FROM frame WHERE tenant = $1 AND user_id = $2
"""
_AFTER = f"""
    SELECT n, count(*),
        array_agg(last_seq ORDER BY last_seq) FILTER (WHERE fits AND before < {BYTES_PER_READ}),
        array_agg(frames ORDER BY last_seq) FILTER (WHERE fits AND before < {BYTES_PER_READ})
    FROM (
        SELECT *, sum(size * fits::int) OVER (ORDER BY n, last_seq) - size AS before FROM (
            SELECT n, last_seq, frames, size, sum(size) OVER (
                PARTITION BY asked.tenant ORDER BY n, last_seq
            ) - size < {BYTES_PER_TENANT} AS fits
            FROM unnest($1::text[], $2::text[], $3::bigint[])
                WITH ORDINALITY asked(tenant, user_id, seq, n), LATERAL (
                SELECT last_seq, frames, octet_length(frames) AS size FROM frame
                WHERE tenant = asked.tenant AND user_id = asked.user_id AND last_seq > asked.seq
                ORDER BY last_seq LIMIT {ROWS_PER_READ}
            ) news
        ) of_tenant
    ) of_all GROUP BY n
"""


class News(NamedTuple):
    """`first` is not the cursor's next `seq` where frames have been pruned."""

    first: int
    frames: list[bytes]
    more_follow: bool


async def latest(database: Database, room: Room) -> int:
    """The `seq` that the room's next frame follows."""
    seq: int = await database.value(_LATEST, *room, tenant=room[0])
    return seq


async def after(database: Database, cursors: Sequence[tuple[Room, int]]) -> dict[int, News]:
    """For each cursor with news, by index. Those that come first are the first to be served."""
    rows = await database.fetch(
        _AFTER,
        [room[0] for room, _ in cursors],
        [room[1] for room, _ in cursors],
        [seq for _, seq in cursors],
    )
    news = {}
    for number, found, last_seqs, frames in rows:
        read = list(zip(last_seqs or (), frames or (), strict=True))
        more = found > len(read) or found == ROWS_PER_READ
        news[number - 1] = News(*_numbered(read, cursors[number - 1][1]), more)
    return news


def _numbered(rows: list[tuple[int, bytes]], cursor: int) -> tuple[int, list[bytes]]:
    first, numbered = cursor + 1, list[bytes]()
    for last_seq, stored in rows:
        frames = stored.split(b"\n")
        begins = last_seq - len(frames) + 1
        if not numbered or begins != first + len(numbered):
            first, numbered = max(begins, cursor + 1), []
        numbered += [
            b'{"seq":%d,%b' % (seq, frame[1:])
            for seq, frame in enumerate(frames, begins)
            if seq > cursor
        ]
    return first, numbered
