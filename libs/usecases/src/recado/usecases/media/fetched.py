"""What follows the fetch of a message's file."""

from datetime import timedelta

from recado.domain import events as ev
from recado.store.lookups import ALL_STEPPED_ASIDE
from recado.store.tables import MESSAGES
from recado.usecases.plumbing.tx import Tx

_MOST_BROUGHT_BACK = 500


def is_fetched_in_vain(tx: Tx, message_id: str) -> bool:
    """An erasure during the fetch could not delete the file. A campaign's is for other rows too."""
    message = tx.get(MESSAGES, message_id)
    return message is None or (message.erased and message.campaign_id is None)


def bring_back(tx: Tx, message_id: str) -> None:
    """Its fetch has ended, so a message that stepped aside returns, with those behind it."""
    message = tx.get(MESSAGES, message_id)
    if message is None or message.deferred_for != "fetching_media" or message.account_id is None:
        return
    # Any beyond one chunk come back at their own time.
    key = message.account_id, message.contact, "behind"
    behind = tx.chunk(ALL_STEPPED_ASIDE, key, _MOST_BROUGHT_BACK).rows
    for delay, waiting in [(0, message), *((1, other) for other in behind)]:
        if waiting.status == "pending" and waiting.ready_at > tx.now:
            until = tx.now + timedelta(microseconds=delay)
            reason = waiting.deferred_for or "retry"
            tx.emit(ev.MessageDeferred(**waiting.ref(), until=until, reason=reason))
