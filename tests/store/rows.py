"""Small use cases on plain rows, for testing the store by itself."""

import uuid
from datetime import UTC, datetime

from msgspec.structs import replace

from recado.domain import events as ev
from recado.domain.contents import Content, MessageContent
from recado.domain.messages.message import Message
from recado.domain.messages.targets import NumberTarget
from recado.store import batch
from recado.store.database import BEGIN_LOCKING
from recado.store.session import Session
from recado.store.snapshot import snapshot
from recado.store.tables import MESSAGES, Table

NOW = datetime(2030, 1, 1, tzinfo=UTC)
# Any table with no columns of its own will do.
WORDS = Table("text_taken", str)


def new_tenant():
    return f"tenant-{uuid.uuid4().hex[:12]}"


def add(word, row="words"):
    """Appends to a row, and so shows which calls took effect and in which order."""

    def use_case(session):
        words = (session.get(WORDS, row) or "") + word
        session.put(WORDS, row, words)
        return words

    return use_case


def job(number, body="Hello"):
    content = Content(0, MessageContent(body, contact="ana"))
    timing = NOW, number, NOW, NOW, (1,)
    return Message(f"m{number}", "agent", content, NumberTarget(), *timing, account_id="main")


def put(*jobs):
    def use_case(session):
        for it in jobs:
            content = session.new_content(it.personal)
            session.put(MESSAGES, it.id, replace(it, content=content))
            session.log(ev.MessageScheduled(content, NOW, it.arrival, it.target, id=it.id), it.id)

    return use_case


async def read(database, tenant, use_case):
    async with snapshot(database, tenant, Session) as view:
        return await view.read(use_case)


async def words_of(database, tenant, row="words"):
    return await read(database, tenant, lambda session: session.get(WORDS, row))


async def transact(database, calls, *limits):
    """`calls` has each tenant's list of `Work`."""
    async with database.connection() as connection:
        await connection.execute(BEGIN_LOCKING)
        sessions = await batch.lock(connection, list(calls), Session, wait=False)
        await batch.perform(connection, [(it, calls[it.tenant_id]) for it in sessions], *limits)
        await batch.commit(connection, sessions)
