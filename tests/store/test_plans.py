"""A queue grows from empty to huge between two ANALYZEs, so a plan must be right from the start."""

import json
import uuid
from datetime import UTC, datetime

import pytest

from recado.store import loading, lookups, messages, search
from recado.store.batch import Work
from recado.store.database import Database
from recado.store.messages import ASKED, Where
from recado.store.migrate import migrate
from recado.store.tables import MESSAGES
from tests.store.rows import job, put, transact

NOW = datetime(2030, 1, 1, tzinfo=UTC)
INDEX_OF_LOOKUP = {
    "message_pkey": [MESSAGES],
    "message_sub_queue": [lookups.IN_SUB_QUEUE, lookups.SCANS["sub_queue"]],
    "message_job": [lookups.SCANS["jobs"]],
    "message_ticket": lookups.ON_TICKET.values(),
    "message_campaign": [
        lookups.SCANS["campaign"],
        lookups.IN_CAMPAIGN["failed"],
        lookups.NEXT_EXPIRY,
    ],
    "message_contact": [
        *lookups.TO_CONTACT.values(),
        lookups.ANY_MESSAGE_TO_CONTACT,
        lookups.LAST_SENT_TO_CONTACT,
    ],
    "message_gateway": [lookups.SENT_AS],
    "message_backoff": [lookups.STEPPED_ASIDE, lookups.ALL_STEPPED_ASIDE],
    "message_unconfirmed": [lookups.UNCONFIRMED],
    "message_series": [lookups.OPEN_IN_SERIES],
    "message_recurring": [lookups.RECURRING],
}
INDEX_OF_LIST = {
    "message_job": messages.JOBS,
    "message_scheduled": messages.SCHEDULED,
    "message_ticket": messages.BY_TICKET,
    "message_campaign": messages.BY_CAMPAIGN,
    "message_contact": messages.BY_CONTACT,
}

# Each search also has the filters that follow its own, which must not draw it to their indexes.
_OF_NEWEST = {"author": "a", "account_id": "b", "is_job": True, "since": NOW, "until": NOW}
INDEX_OF_SEARCH = [
    ("message_reference", {"reference": "r", "contacts": ["c"], "ticket_id": "t", **_OF_NEWEST}),
    ("message_contact", {"contacts": ["c"], "ticket_id": "t", "campaign_id": "c", **_OF_NEWEST}),
    ("message_ticket", {"ticket_id": "t", "campaign_id": "c", **_OF_NEWEST}),
    ("message_campaign", {"campaign_id": "c", **_OF_NEWEST}),
    ("message_newest", _OF_NEWEST),
    ("message_newest", {"own": search.Own("a", ["b"], [("c", "d")])}),
    ("message_newest", {}),
]


async def indexes_used(connection, sql):
    count = len((await connection.prepare(sql)).get_parameters())
    name, nulls = f"plan_{uuid.uuid4().hex}", ",".join(["NULL"] * count)
    await connection.execute(f"PREPARE {name} AS {sql}")
    plan = await connection.fetchval(f"EXPLAIN (FORMAT JSON) EXECUTE {name}({nulls})")

    def walk(node):
        if node.get("Relation Name") == "message":
            yield node.get("Index Name")
        for inner in node.get("Plans", ()):
            yield from walk(inner)

    return set(walk(json.loads(plan)[0]["Plan"]))


@pytest.mark.parametrize("rows", [None, 0, 1, 5, 300], ids=lambda it: f"analysed with {it} rows")
async def test_each_way_of_finding_messages_uses_its_own_index(database_url, rows):
    await migrate(database_url)
    async with Database(database_url, name="test") as database:
        if rows is not None:
            await transact(database, {"t": [Work(put(*map(job, range(rows))))]})
            await database.fetch("ANALYZE")
        async with database.connection() as connection:
            used = []
            for index, asked in INDEX_OF_LOOKUP.items():
                for it in asked:
                    parts = ((it,), ()) if it is MESSAGES else ((), (it,))
                    used.append((index, await indexes_used(connection, loading.statement(*parts))))
            for index, way in INDEX_OF_LIST.items():
                narrowed = Where(
                    way, [], [], "main", ["ana"], ["marketing"], "c", "bia", sub_queues=["l"]
                )
                for where in (Where(way, [], []), narrowed):
                    rows_of = f"SELECT FROM message WHERE {where.sql('t')[0]} ORDER BY sort_at"
                    sql = f"SELECT FROM {ASKED}, LATERAL ({rows_of}) found"
                    used.append((index, await indexes_used(connection, sql)))
            for index, filters in INDEX_OF_SEARCH:
                for before in (None, (NOW, 1)):
                    sql, _ = search.statement("t", search.Search(**filters), before, 10)
                    used.append((index, await indexes_used(connection, sql)))
    assert [(index, found) for index, found in used if found != {index}] == []
