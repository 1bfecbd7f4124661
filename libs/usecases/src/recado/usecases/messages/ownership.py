"""Whose a message is, and who may see it."""

from recado.contracts.words import Origin
from recado.domain.messages.message import Message
from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.store.projections import prefetch_around
from recado.store.tables import MESSAGES
from recado.usecases.plumbing.tx import Tx


def holder_of(tx: Tx, message: Message) -> str:
    """Its author, unless it is a job and a transfer has handed it to the account's new owner."""
    if not message.is_job:
        return message.author
    prefetch_around(tx, message)
    return tx.account_of(message).holder_of(message.author)


def own(tx: Tx, user: str, message_id: str, origin: Origin | None) -> Message | None:
    message = _of_origin(tx, message_id, origin)
    return message if message and holder_of(tx, message) == user else None


def seen_message(tx: Tx, actor: Actor, message_id: str, origin: Origin | None) -> Message:
    if actor.supervises:
        message = _of_origin(tx, message_id, origin)
    else:
        message = own(tx, actor.user, message_id, origin)
    if message is None:
        raise Refusal("notFound", "You have no message with this id.")
    return message


def _of_origin(tx: Tx, message_id: str, origin: Origin | None) -> Message | None:
    message = tx.get(MESSAGES, message_id)
    return message if message and origin in (None, message.target.origin) else None
