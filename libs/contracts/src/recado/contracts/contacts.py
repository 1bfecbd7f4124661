"""All that recado holds about one contact, and the answer to erasing it."""

from datetime import datetime

from pydantic import Field

from .answers import HistoryEntry
from .directory import TicketMessage, TicketRecord
from .fields import Snake
from .lists import RejectedReason
from .queue import Job, OptOutRecord
from .scheduled import ScheduledMessage
from .words import IncomingType, Origin


class LastWrote(Snake):
    """When the contact last wrote to an account."""

    account_id: str
    at: datetime


class ContactFacts(Snake):
    number: str
    addresses: list[str] = Field(description="The contact's WhatsApp addresses, an `@lid` too.")
    contact_ids: list[str] = Field(description="What the host has called them on its tickets.")
    opt_out: OptOutRecord | None
    opt_out_lifted: bool = Field(description="That opt-out no longer holds.")
    last_wrote: list[LastWrote]
    erased_at: datetime | None = Field(description="When they were last erased.")


class MessageFacts(Snake):
    id: str
    origin: Origin
    author_id: str
    text: str | None
    record: Job | ScheduledMessage


class ExportedMessage(MessageFacts):
    posted: list[TicketMessage] = Field(description="What it has put on its ticket.")
    history: list[HistoryEntry]
    file: str | None = Field(description="Its upload as base64, for as long as that is kept.")


class ReceivedMessage(Snake):
    account_id: str
    type: IncomingType
    text: str
    received_at: datetime


class RejectedInList(Snake):
    campaign_id: str
    row: int
    reason: RejectedReason
    cells: list[str]


class ContactExport(ContactFacts):
    tickets: list[TicketRecord]
    received: list[ReceivedMessage] = Field(description="Kept only under `receiveMessages`.")
    rejected_rows: list[RejectedInList] = Field(description="Their rows in campaigns' lists.")
    messages: list[ExportedMessage]


class Erased(Snake):
    erased: int = Field(description="How many jobs and scheduled messages were erased.")
