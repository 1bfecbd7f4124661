"""What an event carries to Kafka in a header, so that a database that lost it can apply it again.

The CloudEvent has its id, type and time. The header has the rest of its line in the log, its
content, and its share of the rows that its transaction wrote and that no event decides.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from recado.contracts.limits import KIB
from recado.domain import events as ev
from recado.domain.contents import Content
from recado.domain.stored import replace
from recado.store import log
from recado.store.codec import codec_of, encode, fill
from recado.store.session import Entry, Session
from recado.store.tables import ANSWERS, TENANTS, Answer, Table

HEADER = "recado-stored"
# Its value tells this installation's events from those of another that has used the topic.
INSTALLATION_HEADER = "recado-installation"
# With the longest text in both its value and its header, a record still fits the topic's limit.
_MOST_ROW_BYTES = 192 * KIB
_TABLES: dict[str, Table[Any]] = {table.name: table for table in (ANSWERS, TENANTS)}
_NOTHING = Raw()
_NULL = Raw(b"null")


class Row(Struct, array_like=True, gc=False):
    table: str
    id: str
    state: Raw

    def read(self) -> tuple[Table[Any], str, Any]:
        table = _TABLES[self.table]
        return table, self.id, table.decode(bytes(self.state))


class Carried(Struct, omit_defaults=True, gc=False):
    position: int
    data: Raw
    # Its place among its transaction's events, which may be in several partitions.
    number: int = 0
    # Only the first event with a content carries it.
    content: Raw = _NOTHING
    rows: tuple[Row, ...] = ()
    # Whether the operator holds all sending. Only a pause or a resume by the operator has it.
    is_all_held: bool | None = None


class Envelope(Struct, gc=False):
    """What is needed of the CloudEvent."""

    id: str
    type: str
    subject: str
    time: datetime
    tenantid: str
    causationid: str | None = None
    traceparent: str | None = None


read = msgspec.json.Decoder(Carried).decode
read_envelope = msgspec.json.Decoder(Envelope).decode


def headers_of(session: Session) -> Iterator[bytes]:
    """One for each of the transaction's events."""
    entries, rows = session.entries, _changed_rows(session)
    for number, entry in enumerate(entries):
        event, content = entry.event, entry.content
        carried = Carried(entry.position, Raw(codec_of(type(event)).encode(event)), number)
        if content is not None and content.is_new:
            carried.content = Raw(codec_of(type(content.value)).encode(content.value))
        its_rows = rows[number :: len(entries)]
        if isinstance(event, ev.QueuePaused | ev.QueueResumed) and event.reason == "operator":
            # The hold itself was set in a transaction that had no event.
            its_rows.append(_row(TENANTS, "", session.tenant))
            carried.is_all_held = bool(
                session.installation and session.installation.held_by_operator
            )
        if its_rows:
            carried.rows = tuple(_that_fit(its_rows))
        yield encode(carried)


def without_erased(header: bytes, entry: Entry) -> bytes:
    if not header or entry.content is None or entry.content.value is not None:
        return header
    return encode(msgspec.structs.replace(read(header), content=_NOTHING))


def entry_of(envelope: Envelope, carried: Carried) -> Entry:
    """A content that it carries is new to the store. Raises `Unreadable`."""
    entry = log.Recorded(
        carried.position,
        envelope.time,
        envelope.id,
        envelope.type,
        envelope.subject,
        carried.data,
        envelope.causationid,
        envelope.traceparent,
    ).entry()
    content: Content[Any] | None = entry.content
    if content is not None and carried.content:
        fill(content, bytes(carried.content).decode())
        content.is_new = True
    return entry


def _changed_rows(session: Session) -> list[Row]:
    tenant, rows = session.changed[TENANTS].get(""), []
    if tenant is not None and tenant != session.stored[TENANTS].get(""):
        rows.append(_row(TENANTS, "", tenant))
    answers = session.changed[ANSWERS].items()
    return rows + [_row(ANSWERS, key, _without_personal_data(it)) for key, it in answers]


def _row(table: Table[Any], row_id: str, state: object) -> Row:
    return Row(table.name, row_id, Raw(table.codec.encode(state)))


def _without_personal_data(answer: Answer) -> Answer:
    """A message's record is made again from the message. A campaign's report loses its rows."""
    if answer.message_id is not None:
        return replace(answer, data=_NULL)
    if not answer.has_rows:
        return answer
    report = msgspec.json.decode(answer.data) | {"samples": [], "rejected": []}
    return replace(answer, data=Raw(encode(report)), rejected_rows=(), has_rows=False)


def _that_fit(rows: Iterable[Row]) -> Iterator[Row]:
    """Only about a thousand answers that made no event, beside one that did, leave no room."""
    room = _MOST_ROW_BYTES
    for row in rows:
        if (size := len(row.id) + len(row.state) + len(row.table) + 10) <= room:
            room -= size
            yield row
