"""The tables of format 1 that no event decided. The directory's rows become events."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import Any

import msgspec

from recado.domain import events as ev
from recado.domain.contacts.contact import Alias
from recado.domain.contents import TicketContent, UserContent
from recado.domain.queues.sub_queues import CHAT_KEYS
from recado.domain.stored import replace
from recado.domain.tenants.settings import TenantSettings
from recado.domain.tenants.tenant import Tenant
from recado.store import applying, files
from recado.store.applying import Rebuilding
from recado.store.batch import Work
from recado.store.database import Connection
from recado.store.migrations.from_format_1.events import WITHDRAWN_CODE, first_event_at
from recado.store.migrations.from_format_1.rows import (
    ROWS_PER_STEP,
    next_rows,
    snake_case,
    split,
    split_in_sql,
)
from recado.store.projections import project
from recado.store.session import Session
from recado.store.tables import ALIASES, ANSWERS, OPT_OUTS, TENANTS

_INSTALLATION = "*"
# Format 1 stores the default words with every tenant, so the same list counts as never set.
_OLD_DEFAULT_WORDS = ["STOP", "SAIR", "PARAR", "BAJA"]

_READ_MARKS = f"""
    WITH old AS (
        SELECT * FROM v1_notification_read WHERE key > $1 ORDER BY key LIMIT {ROWS_PER_STEP}
    ),
    new AS (
        INSERT INTO notification_read (tenant, id, read_at)
        SELECT {split_in_sql("key")}, read_at FROM old
    )
    SELECT max(key), count(*) FROM old
"""
# A quotation mark inside a user's text is escaped, so no pattern here can match there.
_FRAMES = rf"""
    WITH old AS ({next_rows("frame", "room, last_seq", "frames")}),
    new AS (
        INSERT INTO frame (tenant, user_id, last_seq, at, frames, message_ids)
        SELECT {split_in_sql("room")}, last_seq, at, convert_to(
            replace(text, '"{WITHDRAWN_CODE}","detail"', '"invalidRequest","detail"'), 'UTF8'
        ), (
            SELECT array_agg(found[1]::json #>> '{{}}')
            FROM regexp_matches(text, '"item":\{{"_id":("(?:[^"\\]|\\.)*")', 'g') found
        )
        FROM old, convert_from(frames, 'UTF8') text
    )
    SELECT room, last_seq, count(*) OVER () FROM old ORDER BY room DESC, last_seq DESC LIMIT 1
"""
_UPLOADS = f"""
    WITH old(tenant, id, key, saved_at, content) AS (
        SELECT {split_in_sql("key")}, key, saved_at, content
        FROM ({next_rows("upload", "key", "content")}) it
    ),
    new AS (
        INSERT INTO upload (tenant, id, size, saved_at)
        SELECT tenant, id, octet_length(content), saved_at FROM old
    ),
    parts AS (
        INSERT INTO file_part (tenant, file_id, number, content)
        SELECT tenant, id, n,
            substring(content FROM n * {files.PART_BYTES} + 1 FOR {files.PART_BYTES})
        FROM old, generate_series(0, (octet_length(content) - 1) / {files.PART_BYTES}) n
    ),
    totals AS (
        INSERT INTO media_total AS known (tenant, bytes)
        SELECT tenant, sum(octet_length(content)) FROM old GROUP BY 1
        ON CONFLICT (tenant) DO UPDATE SET bytes = known.bytes + excluded.bytes
    )
    SELECT max(key), count(*) FROM old
"""


async def _convert_each(
    table: str, convert: Callable[[str, str, Session], None], connection: Connection, after: Any
) -> tuple[Any, int]:
    rows = await connection.fetch(next_rows(table, "key", "state"), after or "")
    keyed = [(*split(row["key"]), row["state"]) for row in rows if row["key"] != _INSTALLATION]
    for tenant, its_rows in groupby(keyed, lambda row: row[0]):
        session = Rebuilding(tenant)
        if table == "tenant":
            # Its settings stand before all of its events, at the position 0.
            session.now = await first_event_at(connection, tenant) or session.now
        else:
            session.position = await connection.fetchval("SELECT nextval('next_position')")
        calls = [Work(partial(convert, row_id, state), table) for _, row_id, state in its_rows]
        await applying.perform(connection, session, calls)
    return rows and rows[-1]["key"], len(rows)


def _log(session: Session, event: ev.Event) -> None:
    session.log(event, project(session, event))


def _tenant(_: str, state: str, session: Session) -> None:
    fields = msgspec.json.decode(state)
    settings = snake_case(fields.pop("settings", {}))
    settings["scheduled_messages"] = snake_case(settings.get("scheduled_messages", {}))
    if settings.get("opt_out_keywords") == _OLD_DEFAULT_WORDS:
        del settings["opt_out_keywords"]
    _log(session, ev.SettingsChanged(msgspec.convert(settings, TenantSettings)))
    fields["bulk_cancels"] = fields.pop("fences", ())
    fields["last_bulk_cancel_at"] = fields.pop("last_fence_at", None)
    for cancel in fields["bulk_cancels"]:
        cancel["scans"] = [it for old in cancel.get("scans", ()) for it in _scans(session, *old)]
        if author := cancel.pop("author", None):
            cancel["authors"] = [author]
        if cancel.get("contacts"):
            cancel["contacts"] = list(map(session.contact, cancel["contacts"]))
    session.put(TENANTS, "", msgspec.convert(fields, Tenant))


def _scans(session: Session, scope: str, value: str, after: Any) -> list[dict[str, Any]]:
    """What a bulk cancel that is under way has yet to go through."""
    if scope == "line":
        # Follow-ups now have their own sub-queues, so each of the account's chats is looked at.
        return [{"of": "sub_queue", "key": [split(value)[0], it.id]} for it in CHAT_KEYS]
    if scope == "contact":
        key = [session.contact(value)]
    elif scope == "group":
        scope, key = "ticket" if value.startswith("t/") else "campaign", [value[2:]]
    else:
        account_id, rest = split(value.removeprefix("j/"))
        kind, _, author = rest.partition("/")
        scope, key = "jobs", [account_id, author, kind]
    return [{"of": scope, "key": key, "after": after}]


def _user(user_id: str, state: str, session: Session) -> None:
    fields = snake_case(msgspec.json.decode(state))
    send_type, active = fields.pop("send_type"), fields.pop("active")
    content = session.new_content(UserContent(**fields))
    _log(session, ev.UserChanged(content, send_type, active, user_id=user_id))


def _ticket(ticket_id: str, state: str, session: Session) -> None:
    old = msgspec.json.decode(state)
    address, created_at = old.get("address"), datetime.fromisoformat(old["created_at"])
    contact = TicketContent(old["contact_id"], address, address and session.contact(address))
    content = session.new_content(contact)
    _log(
        session,
        ev.TicketChanged(ticket_id, content, old["status"], created_at, old.get("account_id")),
    )
    if old.get("deleted"):
        _log(session, ev.TicketDeleted(ticket_id))


def _opt_out(_: str, state: str, session: Session) -> None:
    """A renumbered phone's two forms are now one contact, and either's opt-out still holds."""
    old = msgspec.json.decode(state)
    contact = session.contact(old["address"])
    if not old["lifted"] and (merged := session.existing(OPT_OUTS, contact)).lifted:
        _log(session, ev.ContactOptedOut(contact, merged.content, old["source"], merged.alias_of))


def _alias(contact: str, state: str, session: Session) -> None:
    address = msgspec.json.decode(state)
    session.put(ALIASES, session.contact(contact), Alias(address, session.contact(address)))


def _answer(key: str, state: str, session: Session) -> None:
    state = state.replace(f'"refusal":["{WITHDRAWN_CODE}"', '"refusal":["invalidRequest"')
    answer = ANSWERS.decode(state.encode())
    data = msgspec.json.decode(answer.data) or {}
    message_id = data.get("_id") or (data["id"] if "number" in data else None)
    session.put(ANSWERS, key, replace(answer, message_id=message_id, has_rows="samples" in data))


async def convert_tenants(connection: Connection, after: Any) -> tuple[Any, int]:
    await connection.execute(
        f"""
        UPDATE installation SET held_by_operator = EXISTS (
            SELECT FROM v1_tenant
            WHERE key = '{_INSTALLATION}' AND state::json ->> 'held_by_operator' = 'true'
        )
        """
    )
    return await _convert_each("tenant", _tenant, connection, after)


convert_opt_outs = partial(_convert_each, "opt_out", _opt_out)
convert_users = partial(_convert_each, "app_user", _user)
convert_tickets = partial(_convert_each, "ticket", _ticket)
convert_aliases = partial(_convert_each, "contact_alias", _alias)
convert_answers = partial(_convert_each, "answer", _answer)


async def convert_read_marks(connection: Connection, after: Any) -> tuple[Any, int]:
    ((last, count),) = await connection.fetch(_READ_MARKS, after or "")
    return last, count


async def convert_frames(connection: Connection, after: Any) -> tuple[Any, int]:
    row = await connection.fetchrow(_FRAMES, *(after or ("", 0)))
    return (row[:2], row[2]) if row else (None, 0)


async def convert_uploads(connection: Connection, after: Any) -> tuple[Any, int]:
    ((last, count),) = await connection.fetch(_UPLOADS, after or "")
    return last, count
