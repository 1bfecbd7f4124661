"""What the host application has told recado of its users and tickets, and what is on a ticket."""

from datetime import datetime

from recado.contracts.directory import TicketStatus
from recado.contracts.words import SendType
from recado.domain import events as ev
from recado.domain.contents import Content, Media, MessageContent, TicketContent, UserContent
from recado.domain.refusal import Refusal
from recado.domain.stored import Stored


class User(Stored, frozen=True):
    content: Content[UserContent]
    send_type: SendType = "agent"
    active: bool = True

    @property
    def display_name(self) -> str | None:
        if (names := self.content.value) is None:
            return None
        parts = (part.strip() for part in (names.first_name, names.last_name) if part)
        return " ".join(part for part in parts if part) or names.username


class Ticket(Stored, frozen=True):
    id: str
    content: Content[TicketContent]
    status: TicketStatus
    created_at: datetime
    changed_at: datetime
    account_id: str | None = None
    deleted: bool = False

    @property
    def contact_id(self) -> str | None:
        return self.content.value.contact_id if self.content.value else None

    @property
    def address(self) -> str | None:
        return self.content.value.address if self.content.value else None

    @property
    def contact(self) -> str | None:
        return self.content.value.contact if self.content.value else None

    @property
    def recipient(self) -> tuple[str | None, str | None, str | None]:
        return self.contact_id, self.account_id, self.account_id and self.contact


class PostedMessage(Stored, frozen=True):
    """A ticket message. It shares the content of its scheduled message, and has its `arrival`."""

    ticket_id: str
    arrival: int
    message: ev.TicketMessage
    content: Content[MessageContent]

    @property
    def body(self) -> str | None:
        return self.message.body_from(self.content)

    @property
    def media(self) -> Media | None:
        return self.message.media_from(self.content)

    @property
    def contact(self) -> str | None:
        return self.content.value.contact if self.content.value else None


def live(ticket: Ticket | None) -> Ticket:
    if ticket is None or ticket.deleted:
        raise Refusal("ticketNotFound", "There is no such ticket; the host must PUT it first.")
    return ticket
