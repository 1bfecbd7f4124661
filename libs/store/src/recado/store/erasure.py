"""Takes a contact's personal data out of `content`, and out of the copies that live for a while.

The caller has the tenant's lock, and has already written the projections without that data.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from recado.domain.contacts.typed_numbers import ending_of, is_shown_for, may_be_typed_for
from recado.domain.messages.gateway_ids import kept_as
from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.store import contents, outbox, rejected_rows, uploads
from recado.store.codec import encode
from recado.store.database import Connection
from recado.store.tables import ANSWERS

# Of a job's record and a scheduled message's.
_PERSONAL_FIELDS = (
    *("number", "message", "file_name", "media_url", "media_size", "media_id"),
    *("reference", "metadata", "template", "fallback_template", "fallbackTemplate"),
    *("body", "contactIdSnapshot", "authorNameSnapshot", "mediaId", "fileName"),
)
_ROWS_AT_ONCE = 10
_ANSWERS_WITH_RECORD = """
    SELECT id, state FROM answer WHERE message_id = ANY($2::text[]) AND (tenant = $1) IS TRUE
"""
_REPORTS_MATCHING = """
    SELECT id, state FROM answer
    WHERE has_rows AND CASE WHEN tenant = $1 THEN convert_from(state, 'UTF8') ~ $2 END
"""
_FORGET = (
    "DELETE FROM reply WHERE tenant = $1 AND id = ANY($2::text[])",
    "DELETE FROM contact_alias WHERE tenant = $1 AND id = ANY($2::text[])",
    "DELETE FROM contact_alias WHERE alias = ANY($2::text[]) AND (tenant = $1) IS TRUE",
)


class Forgotten(Struct, frozen=True):
    """A contact's addresses by their opaque ids, and the country where their tenant dials."""

    addresses: dict[str, str | None]
    country: str | None


async def erase_messages(connection: Connection, tenant: str, messages: Sequence[Message]) -> None:
    """`messages` are as they were before."""
    if not messages:
        return
    ids = [message.id for message in messages]
    deleted = await contents.delete_of_messages(connection, tenant, messages)
    await _render_outbox(connection, tenant, list(deleted))
    await uploads.delete_of_messages(
        connection, tenant, messages, {*filter(None, deleted.values())}
    )
    await _change_answers(connection, tenant, _ANSWERS_WITH_RECORD, ids, _erase_record)
    if scheduled := {message.id for message in messages if not message.is_job}:
        await _erase_from_frames(connection, tenant, scheduled)


async def erase_contact(connection: Connection, tenant: str, contact: Forgotten) -> None:
    """All but their messages."""
    ids = list(contact.addresses)
    await _render_outbox(connection, tenant, await contents.delete_of_contacts(connection, ids))
    for statement in _FORGET:
        await connection.execute(statement, tenant, ids)
    for address in filter(None, contact.addresses.values()):
        await _erase_from_reports(connection, tenant, address, contact.country)
        await rejected_rows.erase(connection, tenant, address, contact.country)


async def erase_all_from_reports(connection: Connection, tenant: str) -> None:
    def change(data: dict[str, Any] | list[dict[str, Any]]) -> None:
        if isinstance(data, dict):
            data["samples"] = []
        for row in data["rejected"] if isinstance(data, dict) else data:
            row["number"] = ""

    await _change_answers(connection, tenant, _REPORTS_MATCHING, '"number":"[^"]', change)
    await rejected_rows.erase_all(connection, tenant)


async def _render_outbox(connection: Connection, tenant: str, erased: list[int]) -> None:
    sql = "SELECT position FROM outbox WHERE tenant = $1 AND contents && $2::bigint[]"
    for (position,) in await connection.fetch(sql, tenant, erased):
        await outbox.render_again(connection, tenant, position)


def _erase_record(record: dict[str, Any]) -> None:
    record.update({name: None for name in _PERSONAL_FIELDS if name in record}, erased=True)
    if (sent_as := record.get("gateway_message_id")) and kept_as(sent_as) != sent_as:
        record["gateway_message_id"] = None


async def _change_answers(
    connection: Connection, tenant: str, sql: str, value: object, change: Callable[[Any], None]
) -> None:
    """The answers stay, or a repeat of their requests would send again."""
    async for key, state in connection.cursor(sql, tenant, value, prefetch=_ROWS_AT_ONCE):
        answer = ANSWERS.decode(state)
        change(data := msgspec.json.decode(answer.data))
        await connection.execute(
            "UPDATE answer SET state = $3 WHERE tenant = $1 AND id = $2",
            tenant,
            key,
            ANSWERS.codec.encode(replace(answer, data=msgspec.Raw(encode(data)))),
        )


async def _erase_from_reports(
    connection: Connection, tenant: str, address: str, country: str | None
) -> None:
    """A campaign's report is kept under its idempotency key, with samples and rejected rows."""

    def change(data: dict[str, Any] | list[dict[str, Any]]) -> None:
        if isinstance(data, dict):
            data["samples"] = [
                it for it in data["samples"] if not is_shown_for(it["number"], address)
            ]
        for row in data["rejected"] if isinstance(data, dict) else data:
            if may_be_typed_for(row["number"], address, country):
                row["number"] = ""

    # The second choice finds a number that was typed with other digits or signs than ASCII's.
    pattern = '[^0-9"]*'.join(ending_of(address)) + '|"number":"[^"]*[^ -~]'
    await _change_answers(connection, tenant, _REPORTS_MATCHING, pattern, change)


async def _erase_from_frames(connection: Connection, tenant: str, ids: Collection[str]) -> None:
    def erased(line: bytes) -> bytes:
        frame = msgspec.json.decode(line)
        if (item := frame["data"].get("item", {})).get("_id") not in ids:
            return line
        _erase_record(item)
        return encode(frame)

    # The index on `message_ids` can be read in no other way.
    await connection.execute("SET LOCAL enable_bitmapscan = on")
    rows = connection.cursor(
        """
        SELECT user_id, last_seq, frames FROM frame
        WHERE message_ids && $2::text[] AND (tenant = $1) IS TRUE
        """,
        tenant,
        list(ids),
        prefetch=_ROWS_AT_ONCE,
    )
    async for user, last_seq, frames in rows:
        await connection.execute(
            "UPDATE frame SET frames = $4 WHERE tenant = $1 AND user_id = $2 AND last_seq = $3",
            *(tenant, user, last_seq, b"\n".join(map(erased, frames.split(b"\n")))),
        )
    await connection.execute("SET LOCAL enable_bitmapscan = off")
