"""A database of the first release opens whole, and what waited in it leaves once."""

import random
from pathlib import Path

import asyncpg
import pytest

from recado.devstack.gateway.control import GatewayControl
from recado.store import files
from recado.store.database import Database
from recado.store.migrate import migrate
from tests.campaigns.queues import Queue
from tests.support.tenant import Account, data


@pytest.fixture
async def upgraded(database_url, make_stack):
    await migrate(database_url, "1")
    connection = await asyncpg.connect(database_url)
    await connection.execute(Path(__file__).with_name("format1.sql").read_text())
    await connection.close()
    return await make_stack(environment={"RECADO_DATABASE_URL": database_url})


async def test_format_1_is_upgraded(upgraded, make_tenant):
    tenant = await make_tenant(upgraded, id="acme", configured=False)
    own_words = await make_tenant(upgraded, id="own-words", configured=False)
    socket = await tenant.listen(after=0)
    async with GatewayControl(upgraded.gateway_url) as gateway:
        queue = Queue(tenant, Account("main", "shop", "agent"), gateway)

        failed = {job["id"]: job["error_code"] for job in await queue.jobs(status="failed")}
        assert failed == {
            "unknown-number": "not_on_whatsapp",
            "gateway-error": "gateway_error",
            "unconfirmed": "unknown_outcome",
            "error-receipt": "refused",
        }
        history = (await queue.get("/whatsapp/queue/gateway-error/history"))["results"]
        assert history[0]["data"]["body"] == 'Text with "error":"The message is odd","retryAt"'
        assert (await queue.get("/whatsapp/queue/read"))["delivered_at"]
        assert (await queue.get("/notifications"))["meta"]["total"] == 2
        await socket.wait_for("command_rejected", commandId="refused", message="invalidRequest")
        again = {"userId": "agent", "number": "+12025550112", "message": "applied twice"}
        await tenant.command("EnqueueMessage", again, id="refused", source="billing")

        assert "UNSUBSCRIBE" in (await queue.get("/settings"))["optOutKeywords"]
        assert data(await own_words.api.get("/settings"))["optOutKeywords"] == ["BASTA"]
        assert (await queue.api.patch("/settings", json={"timezone": None})).status_code == 400

        # Both Ivorian contacts were stored under a form that is no longer their key.
        offer = await tenant.enqueue(number="+225 07 07 00 00 01", kind="marketing")
        assert offer["cancel_reason"] == "opted_out"
        await queue.api.put("/whatsapp/opt-outs/+22507000002")
        offer = await tenant.enqueue(number="100000000000002@lid", kind="marketing")
        assert offer["cancel_reason"] == "opted_out"

        await queue.resume()
        await queue.received(5)
        waited = ["campaign follow-up", "chat follow-up", "follow-up", "upload", "waiting"]
        assert sorted(await queue.settled()) == waited

    replay = await upgraded.cli("replay", "--check")
    assert replay.returncode == 0, replay.stdout


async def test_a_large_upload_is_kept_whole_and_counts_toward_its_tenant(database_url):
    content = random.Random(1).randbytes(1_000_001)
    await migrate(database_url, "1")
    async with Database(database_url, name="test") as database:
        await database.fetch("INSERT INTO upload (key, content) VALUES ('acme/file', $1)", content)
    await migrate(database_url)
    async with Database(database_url, name="test") as database:
        assert await files.read(database, "acme", "file", 0, 2 * len(content)) == content
        assert await database.value("SELECT bytes FROM media_total WHERE key = 'acme/'") == len(
            content
        )
