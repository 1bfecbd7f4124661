"""A stored event as the CloudEvent that other services get."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import asdict
from pydantic import BaseModel

from recado.contracts import directory
from recado.contracts import events as public
from recado.domain import events as ev
from recado.domain.contacts.numbers import contact_of, display_number
from recado.domain.contents import Content, MessageContent
from recado.domain.messages.gateway_ids import whole_id
from recado.domain.messages.message import body_of, template_in
from recado.domain.messages.targets import TicketTarget
from recado.store import log
from recado.store.codec import encode, to_json
from recado.store.session import Entry

Fields = dict[str, Any]


class CloudEvent(Struct, kw_only=True, omit_defaults=True, gc=False):
    specversion: str
    id: str
    source: str
    type: str
    subject: str
    time: datetime
    tenantid: str
    schemaversion: int
    causationid: str | None = None
    traceparent: str | None = None
    data: Raw


def cloud_event(
    tenant: str,
    event_id: str,
    subject: str,
    time: datetime,
    data: BaseModel,
    cause: str | None = None,
    traceparent: str | None = None,
) -> bytes:
    return encode(
        CloudEvent(
            specversion="1.0",
            id=event_id,
            source="recado",
            type=type(data).__name__,
            subject=subject,
            time=time,
            tenantid=tenant,
            schemaversion=public.SCHEMA_VERSION,
            causationid=cause,
            traceparent=traceparent,
            data=Raw(to_json(data)),
        )
    )


def lines_of(tenant: str, entries: Iterable[Entry]) -> Iterator[bytes]:
    """The entries' contents must have been read."""
    for it in entries:
        data, subject = data_of(it.event), it.subject
        if isinstance(it.event, ev.ContactOptedOut | ev.ContactOptedIn):
            subject = _listed_number(it.event)["contact"] or subject
        yield cloud_event(tenant, it.id, subject, it.time, data, it.cause, it.traceparent)


def data_of(event: ev.Event) -> BaseModel:
    """A public event has the stored one's fields by name, and those that come from its content."""
    fields = asdict(event)
    if labels := fields.get("labels"):
        # The log keeps the digest of a file that was sent, which an erasure must not leave in view.
        fields |= labels.value.labels() if labels.value else {"file": None}
    if from_content := _FROM_CONTENT.get(type(event)):
        fields |= from_content(event)
    return public.EVENTS[log.NAMES[type(event)]].model_validate(fields, from_attributes=True)


def ticket_message(
    message: ev.TicketMessage, content: Content[MessageContent]
) -> directory.TicketMessage:
    body, media = message.body_from(content), message.media_from(content)
    file = {"media_id": media.id, "file_name": media.file_name} if media else {}
    return directory.TicketMessage.model_validate(
        asdict(message) | _sent_as(message, content) | file | {"body": body, "erased": body is None}
    )


def _sent_as(
    it: ev.TicketMessage | ev.MessageSent, content: Content[MessageContent] | None
) -> Fields:
    return {"gateway_message_id": whole_id(it.gateway_message_id, content)}


def _taken(content: Content[Any] | None, *names: str) -> Fields:
    value = content and content.value
    return {name: value and getattr(value, name) for name in names}


def _scheduled(event: ev.MessageScheduled) -> Fields:
    target = asdict(event.target)
    if isinstance(event.target, TicketTarget):
        target = {"post": target | _taken(event.content, "contact_id", "author_name")}
    fields = target | _taken(event.content, "address", "media") | {"body": None}
    if (content := event.content.value) is None:
        return fields
    if template := template_in(event.content, event.shared_text):
        fields["template"] = template.shown()
    if content.fallback:
        fields["fallback_template"] = content.fallback.shown()
    return fields | content.labels() | {"body": body_of(event.content, event.shared_text)}


def _received(event: ev.MessageReceived) -> Fields:
    it = event.content.value
    return {"number": it and display_number(it.address), "text": it and it.text}


def _listed_number(event: ev.ContactOptedOut | ev.ContactOptedIn) -> Fields:
    """Other services know a contact by number, and not by the opaque id that is stored."""
    listed = event.content.value
    return {
        "address": listed and listed.address,
        "contact": listed and contact_of(listed.address),
        "alias_of": listed and listed.phone and contact_of(listed.phone),
    }


def _campaign(event: ev.CampaignAccepted) -> Fields:
    name, body, template = _taken(event.content, "name", "body", "template").values()
    return {"name": name, "message": body, "template": template and template.shown()}


_FROM_CONTENT: dict[type[ev.Event], Callable[[Any], Fields]] = {
    ev.MessageScheduled: _scheduled,
    ev.MessageEdited: lambda it: _taken(it.content, "body", "media"),
    ev.MessageSent: lambda it: _sent_as(it, it.content),
    ev.TicketMessageCreated: lambda it: {"message": ticket_message(it.message, it.content)},
    ev.MessageReceived: _received,
    ev.UserNotified: lambda it: asdict(it.about),
    ev.CampaignAccepted: _campaign,
    ev.ContactOptedOut: _listed_number,
    ev.ContactOptedIn: _listed_number,
    ev.UserChanged: lambda it: _taken(it.content, "username", "first_name", "last_name"),
    ev.TicketChanged: lambda it: _taken(it.content, "contact_id", "address"),
}
