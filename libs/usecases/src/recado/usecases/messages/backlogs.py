"""Whether a message must wait for commands that are still in Kafka."""

from datetime import datetime

from recado.domain.messages.message import Message
from recado.store.lookups import APPLIED_BEFORE, APPLIED_OFFSET, APPLIED_OFFSET_OF_TENANT
from recado.store.session import Session


def awaits_commands(session: Session, message: Message) -> bool:
    """Whether it came from a backlog in Kafka that is not all applied, and may yet cancel it."""
    source, end = message.backlog_source, message.backlog_end
    if source is None or end is None:
        return False
    with session.together():
        # The partition as a whole may be held up by another tenant's commands.
        asked = APPLIED_OFFSET, APPLIED_OFFSET_OF_TENANT
        if any(int(applied) >= end for it in asked for applied in session.ask(it, source)):
            return False
        # The end never comes if the topic was lost. It is enough that no command so old is left.
        times = map(datetime.fromisoformat, session.ask(APPLIED_BEFORE))
        return not any(message.updated_at < it for it in times)
