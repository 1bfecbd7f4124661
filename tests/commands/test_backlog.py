"""A backlog that is read after the due time, with a cancel far behind what it cancels.

Each test publishes its whole backlog at once, with the timestamps of a minute ago.
"""

import json
import time
import uuid

import pytest
from aiokafka import AIOKafkaProducer

from tests.support.tenant import fresh_number, in_seconds
from tests.support.topics import command

# Several times what recado reads in one batch.
FAR_APART = 4000


@pytest.fixture
def publish_backlog(stack, tenant):
    async def publish(first, last, *, transactional):
        filler = [("UpsertUser", {"id": n % 10, "username": "filler"}) for n in range(FAR_APART)]
        api, topic = stack.service("scheduler-api"), f"{stack.topic_prefix}commands"
        async with AIOKafkaProducer(
            bootstrap_servers=stack.kafka_servers,
            enable_idempotence=True,
            transactional_id=uuid.uuid4().hex if transactional else None,
        ) as producer:

            async def send(commands):
                when = int((time.time() - 60) * 1000)
                for it in commands:
                    value = json.dumps(command(tenant.id, *it)).encode()
                    await producer.send(topic, value, tenant.id.encode(), timestamp_ms=when)
                await producer.flush()

            if transactional:
                async with producer.transaction():
                    await send([*first, *filler, *last])
                await producer.begin_transaction()
                await send([("EnqueueMessage", job("aborted"))])
                await producer.abort_transaction()
                return
            await api.terminate()  # A transaction hides its records; these need the reader away.
            try:
                await send([*first, *filler, *last])
            finally:
                await api.start()

    return publish


def job(id):
    return {"userId": "agent", "id": id, "number": fresh_number(), "message": id}


def overdue(id, ticket, **fields):
    request = {"userId": "agent", "id": id, "ticketId": ticket.id, "body": id, "signature": False}
    return "ScheduleMessage", request | {"scheduledAt": in_seconds(-30), **fields}


def cancel(id):
    return "CancelMessage", {"userId": "agent", "id": id}


@pytest.mark.parametrize("transactional", [False, True], ids=["plain", "transactional"])
async def test_nothing_read_late_leaves_before_the_backlog_behind_it_is_applied(
    tenant, gateway, publish_backlog, transactional
):
    account = await tenant.account()
    ticket, events = await tenant.ticket(account), await tenant.events()

    await publish_backlog(
        [
            overdue("chat", ticket),
            overdue("note", ticket, messageType="note"),
            ("EnqueueMessage", job("job")),
            overdue("edited", ticket),
            overdue("kept", ticket),
        ],
        [
            *map(cancel, ["chat", "note", "job"]),
            ("EditMessage", {"userId": "agent", "id": "edited", "body": "The last word"}),
        ],
        transactional=transactional,
    )

    await events.wait_for("MessageSent", subject="kept", timeout=60)
    assert [it.text for it in await gateway.calls(account.instance)] == ["The last word", "kept"]
    assert [it["subject"] for it in events.named("MessageCancelled")] == ["chat", "note", "job"]
    assert events.named("CommandRejected") == []


async def test_an_edit_read_late_waits_for_the_backlog_too(tenant, gateway, publish_backlog):
    account = await tenant.account()
    record = await tenant.schedule(await tenant.ticket(account), after=3600)
    events, id = await tenant.events(), record["_id"]
    edit = ("EditMessage", {"userId": "agent", "id": id, "scheduledAt": in_seconds(-30)})

    await publish_backlog([edit], [cancel(id), cancel("the end")], transactional=True)

    await events.wait_for("CommandRejected", data={"id": "the end"}, timeout=60)
    assert await gateway.calls(account.instance) == []
    assert [it["subject"] for it in events.named("MessageCancelled")] == [id]
