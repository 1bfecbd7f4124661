"""Reads a room's frames. A row holds one transaction's frames, and the `seq` of its last."""

from collections.abc import Sequence

from recado.store import keys
from recado.store.database import Database

Room = tuple[str, str]
ROWS_PER_READ = 32


def _key(room: Room) -> str:
    return keys.part(room[0]) + room[1]


async def latest(database: Database, room: Room) -> int:
    return await database.value("SELECT max(last_seq) FROM frame WHERE room = $1", _key(room)) or 0


async def after(
    database: Database, cursors: Sequence[tuple[Room, int]]
) -> dict[int, tuple[int, list[bytes], bool]]:
    """For each cursor with news, by index: its first `seq`, the frames, and whether more follow.

    The first `seq` is not the cursor's next when frames have been pruned.
    """
    rows = await database.fetch(
        f"""
        SELECT n, last_seq, frames
        FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY asked(room, seq, n), LATERAL (
            SELECT last_seq, frames FROM frame WHERE room = asked.room AND last_seq > asked.seq
            ORDER BY last_seq LIMIT {ROWS_PER_READ}
        ) news ORDER BY n, last_seq
        """,
        [_key(room) for room, _ in cursors],
        [seq for _, seq in cursors],
    )
    grouped: dict[int, list[tuple[int, bytes]]] = {}
    for number, last_seq, frames in rows:
        grouped.setdefault(number - 1, []).append((last_seq, frames))
    return {index: _numbered(found, cursors[index][1]) for index, found in grouped.items()}


def _numbered(rows: list[tuple[int, bytes]], cursor: int) -> tuple[int, list[bytes], bool]:
    first, numbered = 0, list[bytes]()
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
    return first, numbered, len(rows) == ROWS_PER_READ
