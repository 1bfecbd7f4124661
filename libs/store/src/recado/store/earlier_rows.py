"""The rows of earlier campaigns that wait for some contacts, or have left for them lately."""

from collections.abc import AsyncIterator, Collection
from datetime import datetime

from recado.domain.contents import CampaignContent, Content
from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.store import contents
from recado.store.database import Connection, Reader
from recado.store.tables import MESSAGES

_ROWS_AT_ONCE = 250
_TEXTS_KEPT = 100
_LATEST = """
    SELECT max(created_at) FROM (
        SELECT created_at FROM campaign WHERE tenant = $1 AND author IS NOT NULL OFFSET 0
    ) its
"""
# A contact's id is a keyed hash with its tenant in it.
_ROWS = """
    SELECT state, (SELECT data FROM content WHERE id = found.content)
    FROM unnest($1::text[]) asked(its_contact),
    (VALUES ('open', '-infinity'), ('sent', $2::timestamptz), ('failed', $2)) stages(name, since),
    LATERAL (
        SELECT state, content FROM message
        WHERE contact = its_contact AND stage = name AND sort_at >= since
        AND (campaign_id IS NOT NULL) IS TRUE ORDER BY sort_at, arrival OFFSET 0
    ) found
"""


async def latest_campaign(database: Reader, tenant: str) -> datetime | None:
    """When the tenant last had one accepted."""
    at: datetime | None = (await database.fetch(_LATEST, tenant))[0][0]
    return at


async def take_turn(connection: Connection, tenant: str) -> None:
    """Two uploads of one list would not see each other, so each waits for the other's commit."""
    await connection.execute("SELECT pg_advisory_xact_lock(5, hashtext($1))", tenant)


async def to_contacts(
    connection: Connection, contacts: Collection[str], since: datetime
) -> AsyncIterator[Message]:
    """It needs a transaction. A campaign's text is read once, and not with each of its rows."""
    texts: dict[int, Content[CampaignContent]] = {}
    cursor = await connection.cursor(_ROWS, list(contacts), since)
    while rows := await cursor.fetch(_ROWS_AT_ONCE):
        for row in rows:
            message = MESSAGES.decode(*row)
            if (text := message.shared_text) is None:
                yield message
                continue
            if text.id not in texts:
                texts = texts if len(texts) < _TEXTS_KEPT else {}
                await contents.read_into(connection, [texts.setdefault(text.id, text)])
            yield replace(message, shared_text=texts[text.id])
