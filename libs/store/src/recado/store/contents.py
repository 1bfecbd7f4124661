"""The table `content`: the one place for the texts, numbers and names that events refer to."""

from collections.abc import Collection, Iterable
from typing import Any

from recado.domain import events as ev
from recado.domain.contents import Content, MessageContent, ReceivedContent
from recado.domain.messages.message import Message
from recado.store.codec import codec_of, fill
from recado.store.database import Connection
from recado.store.session import Entry

# A row's id, its tenant, the message or the contact that it is erased with, and its value.
NewRow = tuple[int, str, str | None, str | None, str]

_READ = "SELECT id, data FROM content WHERE id = ANY($1::bigint[])"
_READ_WITHOUT_TEXT = """
    SELECT id, (data::jsonb - '{body,values,template,fallback}'::text[])::text FROM content
    WHERE id = ANY($1::bigint[])
"""


def of_event(event: ev.Event) -> list[Content[Any]]:
    return [
        it for name in ("content", "shared_text", "labels") if (it := getattr(event, name, None))
    ]


def of_directory_event(event: ev.Event) -> list[Content[Any]]:
    is_of_directory = isinstance(event, ev.UserChanged | ev.TicketChanged | ev.ContactOptedOut)
    return of_event(event) if is_of_directory else []


def new_rows(tenant: str, entries: Iterable[Entry]) -> list[NewRow]:
    """A message's first content has the message's `arrival` as its id, and so needs no owner."""
    rows: dict[int, NewRow] = {}
    for entry in entries:
        content = entry.content
        if content is None or not content.is_new or content.id in rows:
            continue
        value, message_id, contact = content.value, None, None
        if not isinstance(value, MessageContent):
            contact = getattr(value, "contact", None)
        elif not isinstance(entry.event, ev.MessageScheduled):
            message_id = entry.subject
        data = codec_of(type(value)).encode(value).decode()
        rows[content.id] = (content.id, tenant, message_id, contact, data)
    return list(rows.values())


async def read_into(
    connection: Connection, wanted: list[Content[Any]], *, without_text: bool = False
) -> None:
    """Those that have been erased are left empty."""
    if wanted:
        ids = list({content.id for content in wanted})
        rows = await connection.fetch(_READ_WITHOUT_TEXT if without_text else _READ, ids)
        found = {row[0]: row[1] for row in rows}
        for content in wanted:
            if content.id in found:
                fill(content, found[content.id])


async def delete(connection: Connection, ids: Collection[int]) -> None:
    if ids:
        await connection.execute("DELETE FROM content WHERE id = ANY($1::bigint[])", list(ids))


async def delete_of_messages(
    connection: Connection, tenant: str, messages: Collection[Message]
) -> dict[int, str | None]:
    """Every version of their texts, and what they put on their tickets.

    Returns the ids, each with that of the upload that it named.
    """
    rows = await connection.fetch(
        """
        DELETE FROM content WHERE id = ANY($3::bigint[] || ARRAY(
            SELECT id FROM content WHERE message_id = ANY($2::text[]) AND tenant = $1
        )) RETURNING id,
            CASE WHEN strpos(data, '"upload_id":') > 0 THEN data::json #>> '{media,upload_id}' END
        """,
        tenant,
        [message.id for message in messages],
        [message.arrival for message in messages],
    )
    return {row[0]: row[1] for row in rows}


async def delete_of_contacts(connection: Connection, contacts: Collection[str]) -> list[int]:
    """Every version of their tickets and opt-outs. Returns the ids."""
    sql = "DELETE FROM content WHERE contact = ANY($1::text[]) RETURNING id"
    return [row[0] for row in await connection.fetch(sql, list(contacts))]


async def received_from(
    connection: Connection, contacts: Collection[str], after: int, most: int
) -> list[tuple[int, ReceivedContent]]:
    """What these contacts wrote, oldest first, from the content that follows the id `after`."""
    # A quotation mark inside a text is escaped, so this can only be a field's name.
    sql = """
        SELECT id, (SELECT data FROM content WHERE id = theirs.id) FROM (
            SELECT id FROM content WHERE contact = ANY($1::text[]) AND (id > $2) IS TRUE
            AND strpos(data, '"received_at":') > 0 ORDER BY id + 0 LIMIT $3
        ) theirs ORDER BY id
    """
    rows = await connection.fetch(sql, list(contacts), after, most)
    return [(row[0], codec_of(ReceivedContent).decode(row[1].encode())) for row in rows]


async def host_ids_of(connection: Connection, contacts: Collection[str]) -> list[str]:
    """What the host has called these contacts on any ticket, also on one that has moved on."""
    rows = await connection.fetch(
        """
        SELECT DISTINCT data::json ->> 'contact_id' FROM content
        WHERE contact = ANY($1::text[]) ORDER BY 1
        """,
        list(contacts),
    )
    return [row[0] for row in rows if row[0] is not None]
