"""What a message needs at its own time, apart from its account's queue."""

from recado.domain import events as ev
from recado.store.projections import prefetch_around
from recado.usecases.messages import claims, endings
from recado.usecases.plumbing.ids import new_id
from recado.usecases.plumbing.tx import Tx


def attend_to(tx: Tx, message_id: str) -> None:
    """Expires it, posts it if it needs no gateway, or tells its author that it is held."""
    message = tx.message(message_id)
    if message.timer_at is None or message.timer_at > tx.now:
        return
    prefetch_around(tx, message)
    if message.account_id is None:
        if tx.held_by_operator(None) or claims.is_behind_backlog(tx, message):
            return
        if reason := endings.stop_reason(tx, message):
            endings.cancel(tx, message, reason)
            return
        tx.emit(ev.SendStarted(**message.ref(), claim_id=new_id()))
        endings.end_send(tx, message, ev.MessageSent(**message.ref()))
    elif message.expires_at is not None and message.expires_at <= tx.now:
        endings.cancel(tx, message, endings.stop_reason(tx, message) or "expired")
    elif hold := tx.account(message.account_id).pause_reason:
        tx.emit(ev.MessageHeld(**message.ref(), reason=hold))
