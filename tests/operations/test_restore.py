"""The steps under "Back up and restore" in docs/operations.md."""

import asyncio
import subprocess

from recado.devstack.postgres import find_binaries
from recado.runtime.kafka.bookmarks import bookmarks
from recado.runtime.settings import KafkaSettings
from tests.operations.support import job_becomes, recado
from tests.support.tenant import data, fresh_number


async def postgres(program, *arguments):
    await asyncio.to_thread(subprocess.run, [find_binaries() / program, *arguments], check=True)


async def test_a_restore_under_a_hold_loses_no_command_and_sends_nothing_twice(
    stack, tenant, gateway, tmp_path
):
    account, events = await tenant.account(), await tenant.events()

    async def enqueue(text, **fields):
        job = {"userId": "agent", "number": fresh_number(), "message": text, **fields}
        command_id = await tenant.command("EnqueueMessage", job)
        return (await events.wait_for("MessageScheduled", causationid=command_id))["subject"]

    await job_becomes(tenant, await enqueue("Sent before the backup"), "sent")
    data(await tenant.api.post("/whatsapp/queue/pause"))
    await enqueue("Sent after the backup")
    await postgres("pg_dump", "-Fc", "-f", tmp_path / "dump", stack.database_url)
    seen_at_backup = {event["id"] for event in events.named("SendStarted")}

    data(await tenant.api.post("/whatsapp/queue/resume"))
    await events.wait_for("MessageSent", subject=await enqueue("Asked and sent after", id="own"))
    data(await tenant.api.post("/whatsapp/queue/pause"))
    await enqueue("Asked after the backup", id="late")

    services = [replica for group in stack.replicas.values() for replica in group]
    await asyncio.gather(*(it.terminate() for it in services))
    await postgres(
        "pg_restore", "--clean", "--if-exists", "-1", "-d", stack.database_url, tmp_path / "dump"
    )
    await recado(stack, "hold")
    kafka = KafkaSettings(kafka_servers=stack.kafka_servers, topic_prefix=stack.topic_prefix)
    async with bookmarks(kafka, "scheduler-api", f"{stack.topic_prefix}commands") as marks:
        await marks.move({partition: kept.start for partition, kept in marks.kept.items()})
    await asyncio.gather(*(it.start() for it in services))

    await job_becomes(tenant, "late", "paused")
    data(await tenant.api.post("/whatsapp/queue/resume"))
    gone = [it for it in events.named("SendStarted") if it["id"] not in seen_at_backup]
    assert len(gone) == 2
    for event in gone:
        await tenant.command(
            "CancelMessage", {"userId": event["data"]["userId"], "id": event["subject"]}
        )
        await job_becomes(tenant, event["subject"], "cancelled")
    await recado(stack, "release")

    await job_becomes(tenant, "late", "sent")
    assert [call.text for call in await gateway.received(account.instance)] == [
        "Sent before the backup",
        "Sent after the backup",
        "Asked and sent after",
        "Asked after the backup",
    ]
