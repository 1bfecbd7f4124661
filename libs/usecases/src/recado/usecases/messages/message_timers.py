"""What a message needs at its own time, apart from its account's queue."""

from recado.domain.messages.claims import decide_overdue, decide_post
from recado.usecases.messages import loading
from recado.usecases.plumbing.tx import Tx


def attend_to(tx: Tx, message_id: str) -> None:
    """Expires it, posts it if it needs no gateway, or tells its author that it is held."""
    message = tx.message(message_id)
    if message.timer_at is None or message.timer_at > tx.now:
        return
    facts = loading.facts_of(tx, message)
    if message.account_id is not None:
        tx.append(decide_overdue(message, facts, tx.context))
    elif not (
        tx.awaits_operator or tx.held_by_operator(None) or loading.awaits_commands(tx, message)
    ):
        tx.append(decide_post(message, facts, tx.context))
