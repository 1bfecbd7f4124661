"""Personal data: texts, numbers, names and files. It lives apart, so that it can be erased.

Events and state hold a `Content`, which is stored as nothing but its id.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from recado.contracts.labels import compact
from recado.contracts.queue import JobOptions
from recado.contracts.scheduled import ScheduleInput
from recado.contracts.words import IncomingType, MediaType
from recado.domain.campaigns.placeholders import filled
from recado.domain.stored import Stored, replace
from recado.domain.templates.template import Template

T = TypeVar("T", bound=Stored)


class Content(Generic[T]):
    """Its value never changes. It is None once erased, and until the store has read it."""

    __slots__ = ("id", "is_new", "shape", "value")

    def __init__(self, id: int, value: T | None, shape: Any = None) -> None:
        """The store names the `shape` of one that it has already. Any other is new."""
        self.id = id
        self.value = value
        self.shape = shape
        self.is_new = shape is None and value is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Content) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"Content({self.id})"

    def erased(self) -> "Content[T]":
        return Content(self.id, None)


class Media(Stored, frozen=True):
    """Either `url`, or `upload_id` for bytes that recado keeps.

    `mime_type` is the caller's word, and `found_type` is what an upload's first bytes say. It has
    an `id` where it was given as `media_id`.
    """

    type: Literal[MediaType, "audio"]
    url: str | None = None
    upload_id: str | None = None
    upload_size: int = 0
    mime_type: str | None = None
    found_type: str | None = None
    file_name: str | None = None
    id: str | None = None


class MessageContent(Stored, frozen=True):
    """Until it is edited, a campaign's row has no `body`, only `values` for the campaign's text."""

    body: str = ""
    values: tuple[str, ...] = ()
    address: str | None = None
    contact: str | None = None
    media: Media | None = None
    # A scheduled message has its author's name, and the host's id of its ticket's contact.
    author_name: str | None = None
    contact_id: str | None = None
    reference: str | None = None
    # It is JSON in a text, so that Postgres never parses it and its keys keep their order.
    metadata: str | None = None
    template: Template | None = None
    fallback: Template | None = None
    gateway_id: str | None = None

    @property
    def label_characters(self) -> int:
        return len(self.reference or "") + len(self.metadata or "")

    def labels(self) -> dict[str, Any]:
        """As records and events show them."""
        return {
            "reference": self.reference,
            "metadata": self.metadata and json.loads(self.metadata),
        }

    def signed(self) -> str:
        return f"*{self.author_name}*:\n{self.body}" if self.body else f"*{self.author_name}*"


def labelled(content: MessageContent, request: JobOptions | ScheduleInput) -> MessageContent:
    metadata = None if request.metadata is None else compact(request.metadata)
    return replace(content, reference=request.reference, metadata=metadata)


class ReceivedContent(Stored, frozen=True):
    """What a contact wrote. It repeats its event's facts, so that an export needs no log."""

    contact: str
    address: str
    text: str
    account_id: str
    type: IncomingType
    received_at: datetime


class CampaignContent(Stored, frozen=True):
    name: str
    body: str = ""
    template: Template | None = None

    def text_of_row(self, values: Sequence[str]) -> str:
        return self.template.for_row(values).text if self.template else filled(self.body, values)


class TicketContent(Stored, frozen=True):
    """`contact_id` is the host's id of the contact, and `contact` is recado's."""

    contact_id: str
    address: str | None = None
    contact: str | None = None


class OptOutContent(Stored, frozen=True):
    """With `phone`, the address is the `@lid` of a contact who is also listed by that number."""

    address: str
    contact: str
    phone: str | None = None


class UserContent(Stored, frozen=True):
    username: str
    first_name: str | None = None
    last_name: str | None = None
