"""The migration from format 1 shuts the first release out, and can be cut off at any moment."""

import asyncio
import json
import os
import sys
from subprocess import PIPE

import asyncpg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.format1 import fill
from recado.domain.campaigns.placeholders import filled, literal_pieces
from recado.store import log
from recado.store.database import Database, Unavailable
from recado.store.migrate import migrate
from recado.store.migrations.from_format_1.events import values_in
from recado.store.replay import replay
from tests.operations.support import sql
from tests.personal_data.stored import found_in_dump, rows_by_table
from tests.support.tenant import data
from tests.upgrade.loading import RECORDED, load_format_1

# One statement of each kind with which the first release writes, sends or reads.
OF_THE_FIRST_RELEASE = [
    "SELECT nextval('log_position')",
    "SELECT state FROM tenant WHERE key = ANY(ARRAY['acme/'])",
    "SELECT events FROM log WHERE position IN (SELECT position FROM outbox)",
    "UPDATE account SET offer_at = now() WHERE key = 'acme/main'",
    "UPDATE message SET timer_at = now() WHERE key = 'acme/waiting'",
    "INSERT INTO upload (key, content) VALUES ('acme/new', '')",
    "INSERT INTO notification_read (key) VALUES ('acme/new')",
    "INSERT INTO command_progress VALUES ('new', 1)",
    "UPDATE periodic_task SET last_run = now()",
    "DELETE FROM frame WHERE room = 'acme/nobody'",
    "DELETE FROM answer WHERE key = 'acme/nothing'",
]


class CutOff(Exception):
    pass


def cut_off(*_):
    raise CutOff


async def everything(url):
    tenants = [row[0] for row in await sql(url, "SELECT DISTINCT tenant FROM log")]
    rows = await sql(url, "SELECT tenant, lines FROM log ORDER BY tenant, position")
    events = [(tenant, it.type) for tenant, lines in rows for it in log.read_lines(lines)]
    return {it: await rows_by_table(url, it) for it in tenants}, events


async def test_from_its_first_step_neither_release_can_use_the_database(database_url):
    await load_format_1(database_url)
    running = await asyncpg.connect(database_url)
    prepared = [await running.prepare(statement) for statement in OF_THE_FIRST_RELEASE]
    for statement in prepared:
        await statement.fetch()

    async def assert_shut_out():
        for statement in prepared:
            with pytest.raises((asyncpg.UndefinedTableError, asyncpg.UndefinedColumnError)):
                await statement.fetch()

    with pytest.raises(CutOff):
        await migrate(database_url, progress=cut_off)
    await assert_shut_out()
    async with Database(database_url, name="test") as database:
        with pytest.raises(Unavailable, match="has not finished"):
            await database.now()
        await migrate(database_url)
        assert await database.ready()
    await assert_shut_out()
    await running.close()


async def test_cut_off_after_every_step_it_gives_the_same_as_in_one_go(
    infrastructure, database_url
):
    async with infrastructure.temporary_database() as in_one_go:
        await load_format_1(in_one_go)
        await asyncio.gather(migrate(in_one_go), migrate(in_one_go))
        expected = await everything(in_one_go)

    await load_format_1(database_url)
    for _ in range(11):  # Each of the fixture's tables fits in one step.
        with pytest.raises(CutOff):
            await migrate(database_url, progress=cut_off)
    await migrate(database_url, progress=cut_off)

    assert await everything(database_url) == expected
    assert await sql(database_url, "SELECT FROM pg_tables WHERE tablename LIKE 'v1%'") == []


async def test_killed_in_a_long_log_it_shows_its_progress_and_goes_on(infrastructure, database_url):
    await migrate(database_url, "1")
    await fill(database_url, 10_000)
    environment = {
        "PATH": os.environ["PATH"],
        "RECADO_DATABASE_URL": database_url,
        "RECADO_KAFKA_SERVERS": infrastructure.kafka_servers,
    }
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "recado.cli", "migrate", env=environment, stdout=PIPE
    )
    first_line = await process.stdout.readline()
    process.kill()
    await process.wait()
    assert first_line.startswith(b"Converting log: ")
    shown = []

    await migrate(database_url, progress=lambda *it: shown.append(it))

    _, done, total = shown[0]
    assert int(first_line.split()[2].replace(b",", b"")) < done < total == shown[-1][1]
    assert (await sql(database_url, "SELECT count(*) FROM message"))[0][0] == 10_000
    async with Database(database_url, name="test") as database:
        results = [it async for it in replay(database, repair=False)]
    assert [it for it in results if it.differences or it.problem] == []
    assert sum(it.events for it in results) > 50_000


async def test_contacts_that_the_first_release_stored_can_be_erased(
    database_url, make_stack, make_tenant
):
    await load_format_1(database_url)
    numbers = {
        (read["tenant"], record["number"])
        for read in RECORDED["reads"]
        if isinstance(page := read["answer"], dict)
        for record in page.get("data", {}).get("results", ())
        if record.get("number")
    }
    digits = sorted({number.partition("@")[0] for _, number in numbers})
    stack = await make_stack(environment={"RECADO_DATABASE_URL": database_url})
    assert len(digits) > 30
    assert await found_in_dump(database_url, digits) == digits

    for id, number in sorted(numbers):
        tenant = await make_tenant(stack, id=id, configured=False)
        data(await tenant.api.delete(f"/contacts/{number if '@' in number else '+' + number}"))

    assert await found_in_dump(database_url, digits) == []
    assert (await stack.cli("replay", "--check")).returncode == 0


async def test_lifting_one_form_of_a_renumbered_phone_leaves_the_others_stop(database_url):
    await migrate(database_url, "1")
    old, new = "22507000001@s.whatsapp.net", "2250707000001@s.whatsapp.net"
    at = "2026-01-01T00:00:00Z"
    changes = [("ContactOptedOut", old), ("ContactOptedOut", new), ("ContactOptedIn", new)]
    for type, contact in changes:
        fields = {"address": contact, "source": "keyword"} if type == "ContactOptedOut" else {}
        event = {"id": type, "type": type, "time": at, "data": {"contact": contact, **fields}}
        insert = "INSERT INTO log VALUES (nextval('log_position'), 'acme', $1)"
        await sql(database_url, insert, json.dumps(event).encode())
    for contact in (old, new):
        state = json.dumps({"address": contact, "source": "keyword", "lifted": contact == new})
        insert = "INSERT INTO opt_out VALUES ($1, $2, NULL, now())"
        await sql(database_url, insert, f"acme/{contact}", state)

    await migrate(database_url)

    assert [tuple(it) for it in await sql(database_url, "SELECT is_listed FROM opt_out")] == [
        (True,)
    ]


async def test_a_campaigns_text_is_stored_once(database_url):
    await load_format_1(database_url)
    await migrate(database_url)
    rows = await sql(
        database_url,
        """
        SELECT shared_text, data::json ->> 'body' FROM message JOIN content ON content.id = content
        WHERE campaign_id IS NOT NULL
        """,
    )
    assert len(rows) > 10
    assert all(shared_text and body is None for shared_text, body in rows)


pieces = st.text("ab {}\n", max_size=4)


@settings(derandomize=True, max_examples=500)
@given(st.lists(pieces, min_size=1, max_size=5), st.lists(pieces, min_size=12), pieces)
def test_a_rows_values_give_back_exactly_its_text(literals, values, other_text):
    shared_text = "{{name}}".join(literals)
    count = len(literal_pieces(shared_text)) - 1
    body = filled(shared_text, values[:count])

    assert filled(shared_text, values_in(body, shared_text)) == body
    found = values_in(other_text, shared_text)
    assert found is None or filled(shared_text, found) == other_text
