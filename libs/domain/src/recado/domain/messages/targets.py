"""Where a message goes: onto a ticket, or straight to a number.

The contact's number is personal data, so it is in the message's content and not here.
"""

from typing import ClassVar

from recado.contracts.words import Kind, MessageType, Origin, SendType
from recado.domain.stored import Stored


class TicketTarget(Stored, frozen=True, tag_field="to", tag="ticket"):
    """A scheduled chat or note. A chat on a WhatsApp ticket also waits in that account's queue."""

    origin: ClassVar[Origin] = "scheduled"
    kind: ClassVar[Kind] = "individual"
    campaign_id: ClassVar[None] = None
    row: ClassVar[None] = None

    ticket_id: str
    timezone: str
    author_send_type: SendType = "agent"
    message_type: MessageType = "chat"
    signature: bool = True
    parent_id: str | None = None

    @property
    def is_signed(self) -> bool:
        return self.signature and self.message_type == "chat"


class NumberTarget(Stored, frozen=True, tag_field="to", tag="number"):
    """A job, which may be one row of a campaign."""

    origin: ClassVar[Origin] = "job"
    is_signed: ClassVar[bool] = False
    ticket_id: ClassVar[None] = None

    kind: Kind = "individual"
    campaign_id: str | None = None
    row: int | None = None


Target = TicketTarget | NumberTarget
