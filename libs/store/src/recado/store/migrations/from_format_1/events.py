"""The log of format 1, which held the published CloudEvents, texts and numbers included."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any

import msgspec

from recado.domain import events as ev
from recado.domain.campaigns.placeholders import filled, literal_pieces
from recado.domain.contacts.contact import contact_id
from recado.domain.contents import CampaignContent, Content, Media, MessageContent, OptOutContent
from recado.domain.stored import replace
from recado.store import applying, log, outbox
from recado.store.database import Connection
from recado.store.lookups import SCANS
from recado.store.migrations.from_format_1.rows import key_of, next_rows, snake_case
from recado.store.session import ARRIVAL_BITS, Entry, Session
from recado.store.tables import MESSAGES, OPT_OUTS

Fields = dict[str, Any]

# Format 1 has only a sentence for a failure. These are their beginnings; the first match wins.
_CODE_OF_SENTENCE = [
    ("The number is not on WhatsApp", "not_on_whatsapp"),
    ("The phone is not connected|WhatsApp is disconnected", "disconnected"),
    ("The gateway has no instance", "instance_not_found"),
    ("The gateway refuses recado", "key_refused"),
    ("No gateway answers", "not_a_gateway"),
    ("The gateway's licence", "unlicensed"),
    ("The gateway cannot be reached", "gateway_unreachable"),
    ("The gateway refused|The message |WhatsApp refused", "refused"),
    ("Its file is no longer kept", "media_unavailable"),
    ("Not sent", "not_called"),
    ("", "gateway_error"),
]
WITHDRAWN_CODE = "webhookNotConfigured"
_ROWS_PER_OUTBOX_STEP = 200


class _Line(msgspec.Struct, gc=False):
    id: str
    type: str
    time: datetime
    data: Fields
    causationid: str | None = None
    traceparent: str | None = None


_read_lines = msgspec.json.Decoder(_Line).decode_lines


async def convert_log(connection: Connection, after: Any) -> tuple[Any, int]:
    """Events keep their ids, times and positions. The projections are made anew from them."""
    sql = next_rows("log", "tenant, position", "events")
    rows = await connection.fetch(sql, *(after or ("", 0)))
    key = await connection.fetchval("SELECT contact_key FROM installation")
    for tenant, its_rows in groupby(rows, lambda row: row["tenant"]):
        old = [(row["position"], _read_lines(row["events"])) for row in its_rows]
        campaign_ids = {it.data.get("campaignId") for _, lines in old for it in lines}
        converter = _Converter(tenant, key, await _shared_texts(connection, tenant, campaign_ids))
        transactions = [converter.entries(position, lines) for position, lines in old]
        await applying.apply_transactions(connection, tenant, transactions, _complete_and_log)
    return rows and (rows[-1]["tenant"], rows[-1]["position"]), len(rows)


async def first_event_at(connection: Connection, tenant: str) -> datetime | None:
    sql = "SELECT events FROM v1_log WHERE tenant = $1 ORDER BY position LIMIT 1"
    lines = await connection.fetchval(sql, tenant)
    return _read_lines(lines.partition(b"\n")[0])[0].time if lines else None


async def convert_outbox(connection: Connection, after: Any) -> tuple[Any, int]:
    rows = await connection.fetch(
        f"""
        INSERT INTO outbox (position, at, tenant, contents, events)
        SELECT position, at, tenant, '{{}}', '' FROM v1_outbox WHERE position > $1
        ORDER BY position LIMIT {_ROWS_PER_OUTBOX_STEP} RETURNING position, tenant
        """,
        after or 0,
    )
    for position, tenant in rows:
        await outbox.render_again(connection, tenant, position)
    return max((row[0] for row in rows), default=None), len(rows)


async def _shared_texts(
    connection: Connection, tenant: str, campaign_ids: set[str | None]
) -> dict[str, Content[CampaignContent]]:
    """A campaign's event follows its rows, which need its text before that."""
    keys = [key_of(tenant, it) for it in campaign_ids if it]
    sql = "SELECT content, state FROM v1_campaign WHERE key = ANY($1::text[])"
    found = [(row[0], msgspec.json.decode(row[1])) for row in await connection.fetch(sql, keys)]
    return {it["id"]: Content(id, CampaignContent(it["name"], it["message"])) for id, it in found}


class _Converter:
    def __init__(self, tenant: str, key: bytes, shared_texts: dict[str, Content[Any]]) -> None:
        self._tenant = tenant
        self._key = key
        self._shared_texts = shared_texts

    def entries(self, position: int, lines: Sequence[_Line]) -> list[Entry]:
        entries = []
        # A transaction's arrivals count up from its position, so these ids count down.
        for spare_id, line in zip(range((position + 1) << ARRIVAL_BITS)[::-1], lines, strict=False):
            fields = snake_case(line.data)
            self._separate(line.type, fields, spare_id)
            event = msgspec.convert(fields, log.EVENTS[line.type], dec_hook=lambda _, it: it)
            cause = line.causationid, line.traceparent
            entries.append(Entry(event, "", line.id, position, line.time, *cause))
        return entries

    def _separate(self, type: str, fields: Fields, spare_id: int) -> None:
        """Moves the personal data into a content, and mends what has changed its form."""
        match type:
            case "MessageScheduled":
                self._separate_message(fields)
            case "MessageEdited" if "body" in fields:
                fields["content"] = Content(spare_id, MessageContent(fields.pop("body")))
            case "TicketMessageCreated":
                posted = fields["message"] = snake_case(fields["message"])
                posted["id"] = posted.pop("_id")
                fields["content"] = Content(spare_id, MessageContent(posted.pop("body")))
            case "CampaignAccepted":
                own = Content(spare_id, CampaignContent(fields.pop("name"), fields.pop("message")))
                fields["content"] = self._shared_texts.get(fields["campaign_id"], own)
            case "ContactOptedOut" | "ContactOptedIn":
                address, phone = fields.pop("address", fields["contact"]), fields.get("alias_of")
                fields["contact"] = contact = self._contact(address)
                fields["content"] = Content(spare_id, OptOutContent(address, contact, phone))
                fields |= {"alias_of": self._contact(phone)} if phone else {}
            case "SendFailed":
                matches = (
                    it for start, it in _CODE_OF_SENTENCE if re.match(start, fields["error"])
                )
                fields["error_code"] = next(matches)
            case "QueueSettingsChanged" if window := fields["settings"]["send_window"]:
                window["opens"], window["closes"] = window.pop("from"), window.pop("to")
            case "CommandRejected" if fields["message"] == WITHDRAWN_CODE:
                fields["message"] = "invalidRequest"

    def _separate_message(self, fields: Fields) -> None:
        body, address = fields.pop("body"), fields.pop("address", None)
        content = MessageContent(body, address=address, contact=address and self._contact(address))
        of_job = {it: fields.pop(it) for it in ("kind", "campaign_id", "row") if it in fields}
        fields["target"] = {"to": "number", **of_job}
        if "media" in fields:
            media = msgspec.convert(snake_case(fields.pop("media")), Media)
            content, fields["form"] = replace(content, media=media), media.type
        if "post" in fields:
            post = snake_case(fields.pop("post"))
            names = {name: post.pop(name) for name in ("author_name", "contact_id")}
            content, fields["target"] = replace(content, **names), {"to": "ticket", **post}
        if "series" in fields:
            fields["series"] = snake_case(fields["series"])
        shared_text = self._shared_texts.get(of_job.get("campaign_id", ""))
        if (
            shared_text
            and shared_text.value
            and (values := values_in(body, shared_text.value.body)) is not None
        ):
            content, fields["shared_text"] = replace(content, body="", values=values), shared_text
        fields["content"] = Content(fields["arrival"], content)

    def _contact(self, address: str) -> str:
        return contact_id(self._key, self._tenant, address)


def values_in(body: str, shared_text: str) -> tuple[str, ...] | None:
    """Values that fill the shared text to give exactly this text. They may be cut elsewhere."""
    first, *others = literal_pieces(shared_text)
    values, start = [], len(first)
    for number, literal in enumerate(others, 1):
        end = len(body) - len(literal) if number == len(others) else body.find(literal, start)
        values.append(body[start:end])
        start = end + len(literal)
    return tuple(values) if filled(shared_text, values) == body else None


def _complete_and_log(session: Session, entry: Entry) -> None:
    entry = replace(entry, event=_completed(session, entry.event))
    entry.subject = applying.apply(session, entry)
    session.entries.append(entry)


def _completed(session: Session, event: ev.Event) -> ev.Event:
    """Adds what only the state before the event can say."""
    if isinstance(event, ev.MessageEdited) and event.content and event.content.value:
        message, body = session.existing(MESSAGES, event.id), event.content.value.body
        edited = Content(event.content.id, replace(message.personal, body=body))
        return replace(event, content=message.content if body == message.body else edited)
    if isinstance(event, ev.TicketMessageCreated):
        source = session.existing(MESSAGES, event.scheduled_message_id)
        if event.message.body_from(event.content) == source.outgoing_text:
            posted = replace(event.message, is_signed=source.target.is_signed)
            return replace(event, message=posted, content=source.content)
    if isinstance(event, ev.ContactOptedIn):
        return replace(event, content=session.existing(OPT_OUTS, event.contact).content)
    if isinstance(event, ev.CampaignAccepted):
        # Format 1 says that only on the rows, and the campaign's sub-queue must know at once.
        rows = session.chunk(SCANS["campaign"], (event.campaign_id,), 1).rows
        return replace(event, cancel_on_reply=any(row.cancel_on_reply for row in rows))
    return event
