"""One message's events: from the log, and from the checkpoint once retention has folded them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from recado.domain import events as ev
from recado.store import contents, log
from recado.store.codec import Unreadable, fill
from recado.store.portions import first_values
from recado.store.session import Entry
from recado.store.snapshot import Snapshot

_OLD_LINES = "SELECT history FROM checkpoint WHERE tenant = $1 AND name = 'message' AND id = $2"


async def entries_of(
    view: Snapshot[Any], message_id: str, positions: Sequence[int]
) -> tuple[list[Entry], Sequence[int]]:
    """Those at the first of these positions, without their contents, and the positions left."""
    lookup = log.row_holding("$2", "asked.key")
    rows = await first_values(view, lookup, positions, view.tenant)
    old = await view.connection.fetchval(_OLD_LINES, view.tenant, message_id)
    read, entries = set(positions[: len(rows)]), []
    # Several positions may be in one row.
    for recorded in log.lines_with([old, *dict.fromkeys(rows)], "subject", message_id):
        # What only a later release can read is left for that release to show.
        with suppress(Unreadable):
            if recorded.position in read:
                entries.append(recorded.entry())
    own = [it for it in entries if isinstance(it.event, ev.MessageEvent | ev.TicketMessageCreated)]
    return own, positions[len(rows) :]


async def read_first_contents(view: Snapshot[Any], entries: Sequence[Entry]) -> int:
    """Reads the contents of as many entries as make a portion, and says how many that is."""
    own = [it.content for it in entries]
    lookup = "SELECT data FROM content WHERE id = asked.key"
    found = await first_values(view, lookup, [it.id if it else 0 for it in own])
    for content, data in zip(own, found, strict=False):
        if content and data:
            fill(content, data)
    for name, without_text in (("shared_text", False), ("labels", True)):
        named = filter(None, (getattr(it.event, name, None) for it in entries[: len(found)]))
        await contents.read_into(view.connection, list(named), without_text=without_text)
    return len(found)
