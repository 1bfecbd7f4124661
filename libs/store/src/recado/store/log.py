"""The log's format. A row holds one transaction's events of one tenant, as CloudEvents lines.

They are stored exactly as they are published, so the relay never encodes anything.
"""

from datetime import datetime
from secrets import token_hex

import msgspec

from recado.contracts.events import EVENTS, SCHEMA_VERSION, Event
from recado.store.codec import encode, to_json
from recado.store.session import Session

_TYPES = {shape: name.encode() for name, shape in EVENTS.items()}


class Recorded(msgspec.Struct, gc=False):
    id: str
    type: str
    time: datetime
    subject: str
    schemaversion: int
    data: msgspec.Raw

    def event(self) -> Event:
        if self.schemaversion > SCHEMA_VERSION:
            raise ValueError(f"event {self.id} was written by a newer recado; upgrade this one")
        return EVENTS[self.type].model_validate_json(bytes(self.data))


read_lines = msgspec.json.Decoder(Recorded).decode_lines


def envelope(tenant_id: str, at: datetime) -> bytes:
    """A template that takes an event's number, type, subject, extensions and data.

    Ids are random rather than positions, which a restored database would hand out again.
    """
    fixed = b'"time":%b,"tenantid":%b' % (encode(at), encode(tenant_id).replace(b"%", b"%%"))
    return (
        b'{"specversion":"1.0","id":"' + token_hex(10).encode() + b'-%d","source":"recado",'
        b'"type":"%b","subject":%b,' + fixed + b',"schemaversion":%d' % SCHEMA_VERSION
    ) + b'%b,"data":%b}'


def encode_entries(session: Session) -> bytes:
    template = envelope(session.tenant_id, session.now)
    lines = []
    for number, entry in enumerate(session.entries):
        extensions = b"" if entry.cause is None else b',"causationid":' + encode(entry.cause)
        if entry.traceparent is not None:
            extensions += b',"traceparent":' + encode(entry.traceparent)
        event = entry.event
        parts = (number, _TYPES[type(event)], encode(entry.subject), extensions, to_json(event))
        lines.append(template % parts)
    return b"\n".join(lines)
