"""A tenant that is locked, or waits for the gateway, holds up nobody else."""

import asyncio
import time

import asyncpg

from recado.domain.gateway import Instance
from recado.domain.policy import SendPolicy
from recado.store.database import Database
from recado.usecases.accounts.connection import ConnectionCheck
from recado.usecases.messages import claims
from recado.usecases.plumbing.core import Core
from recado.usecases.queues.offers import Wait
from tests.support.locks import locked
from tests.support.tenant import fresh_number, in_seconds, refusal
from tests.support.topics import read_topic


def enqueueing(id):
    return {"userId": "agent", "id": id, "number": fresh_number(), "message": id}


async def test_a_locked_tenant_delays_no_request_command_send_or_note_of_another(stack, make_queue):
    held, quiet = await make_queue(stack), await make_queue(stack)
    tickets = {it: await it.tenant.ticket() for it in (held, quiet)}
    await held.tenant.schedule(tickets[held], after=1, messageType="note")
    await held.tenant.enqueue("job", send_at=in_seconds(1))
    async with locked(stack.database_url, held.tenant.id):
        note = await quiet.tenant.schedule(tickets[quiet], after=1.2, messageType="note")
        for name in ("first", "second", "third"):
            for queue in (held, quiet):
                await queue.tenant.command("EnqueueMessage", enqueueing(name), key="one partition")
        assert await quiet.texts(3) == ["first", "second", "third"]
        await quiet.scheduled(note, status="sent")
        await quiet.job(await quiet.tenant.enqueue(), status="sent")
        assert await held.texts() == []
    assert sorted(await held.texts(4)) == ["first", "job", "second", "third"]


async def test_a_backlog_of_one_tenants_timers_does_not_hide_anothers(stack, make_queue):
    held, quiet = await make_queue(stack), await make_queue(stack)
    await held.pause()
    campaign = await held.campaign(2000, expires_at=in_seconds(5))
    ticket = await quiet.tenant.ticket()
    async with locked(stack.database_url, held.tenant.id):
        note = await quiet.tenant.schedule(ticket, after=5, messageType="note")
        await quiet.scheduled(note, status="sent")
    await held.progress(campaign, cancelled=2000)


async def test_a_missing_column_is_a_fault_and_is_not_retried(make_stack, make_queue):
    stack = await make_stack(replicas={"notifier": 0, "connection-monitor": 0})
    queue = await make_queue(stack)
    connection = await asyncpg.connect(stack.database_url)
    await connection.execute("ALTER TABLE app_user RENAME COLUMN state TO gone")
    await connection.close()
    user = {"username": "ana"}
    assert refusal(await queue.api.put("/users/ana", json=user)) == (500, "internalError")
    async with read_topic(stack, "dead-letters") as letters:
        await queue.tenant.command("UpsertUser", {"id": "ana", **user})
        await queue.tenant.command("EnqueueMessage", enqueueing("next"))
        letter = await asyncio.wait_for(letters.getone(), 20)
    assert b"UndefinedColumnError" in dict(letter.headers)["recado-reason"]
    await queue.stats(sent=1)


async def test_a_sender_with_no_room_for_a_tenants_text_claims_nothing(make_stack, make_queue):
    stack = await make_stack(replicas={"whatsapp-sender": 0, "notifier": 0})
    queue = await make_queue(stack)
    job = await queue.tenant.enqueue()
    async with Database(stack.database_url, name="test") as database:

        async def claim(has_room):
            check = ConnectionCheck(Instance("default", queue.instance), "open", time.monotonic())
            return await Core(database, SendPolicy()).run(
                queue.tenant.id,
                lambda tx: claims.claim(tx, "main", check, "id", (), lambda: has_room),
            )

        assert isinstance(await claim(False), Wait)
        await queue.job(job, status="pending", attempts=0)
        assert isinstance(await claim(True), claims.Send)
