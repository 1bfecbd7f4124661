"""A page of the feed, which a host polls."""

from recado.contracts.endpoints import FeedMeta
from recado.contracts.limits import MIB
from recado.domain.refusal import Refusal, wrong_field
from recado.domain.times import read_span
from recado.store import feed, recovery
from recado.store.codec import to_json
from recado.store.database import Unavailable
from recado.store.feed import Ask, Place
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.cursors import Cursors

# A cursor has its place, and names the latest recovery before it.
_CURSORS = Cursors("after", 4)
_WITHOUT_AFTER = "Ask without after, or with from and the time of the last event that you have."


async def page(
    view: View, after: str | None, since: str | None, types: frozenset[str] | None, limit: int
) -> bytes:
    """As the JSON of a `FeedPage`."""
    if after and since:
        raise wrong_field("from", "give it or after, not both.", "conflictingValues")
    state = await recovery.state(view.connection)
    if not state.is_checked:
        raise recovery.Unchecked  # It may still have what has been erased since.
    if after:
        first_seq, *numbers = _CURSORS.read(view.tenant, after)
        if first_seq != state.first_seq:
            detail = f"The database has been recovered since this cursor. {_WITHOUT_AFTER}"
            raise Refusal("cursorExpired", detail, "beforeRecovery")
        place = Place(*numbers)
    else:
        at = read_span(since, await view.read(lambda tx: tx.zone), "from")[0] if since else None
        place = await feed.first_place(view.connection, view.tenant, at)
    (found,) = await feed.read(view.connection, [Ask(view.tenant, place, limit, MIB, types)])
    if found.is_expired:
        detail = f"Retention has deleted events that follow this cursor. {_WITHOUT_AFTER}"
        raise Refusal("cursorExpired", detail, "beforeRetention")
    if found.is_blocked and not found.events:
        raise Unavailable("a later release wrote the feed's next event")
    meta = FeedMeta(next=_CURSORS.write(view.tenant, state.first_seq, *found.next), more=found.more)
    events = b",".join(it.body for it in found.events)
    return b'{"results":[%b],"meta":%b}' % (events, to_json(meta))
