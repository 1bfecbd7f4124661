"""Topics that are deleted, made again, emptied or renamed. The tests share one private stack."""

import asyncio
import json
import time

import aiohttp
import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.kafka import kafka_admin
from recado.devstack.process import together
from recado.runtime.kafka import ensure_topics
from recado.runtime.kafka.consumer import SAME_TOPIC_SECONDS
from recado.runtime.settings import KafkaSettings
from tests.operations.support import job_becomes, samples, sql
from tests.support.stacks import quick_stack
from tests.support.tenant import data, fresh_number, in_seconds
from tests.support.topics import command, delete_topic, make_again
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
async def private(infrastructure, tmp_path_factory):
    async with quick_stack(tmp_path_factory.mktemp("lost-topics"), infrastructure) as it:
        yield it


@pytest.fixture
async def tenant(private, make_tenant):
    await migrate(private, private.topic_prefix)
    return await make_tenant(private)


async def migrate(stack, prefix):
    servers = stack.kafka_servers
    await ensure_topics(
        KafkaSettings(kafka_servers=servers, topic_prefix=prefix, kafka_partitions=3)
    )


async def metric(stack, service, name, topic):
    wanted = f"recado_{name}", {"topic": stack.topic_prefix + topic}
    found = await samples(stack.service(service))
    return next(it.value for it in found if (it.name, it.labels) == wanted)


async def metric_becomes(stack, service, name, topic, value):
    async def is_there():
        return await metric(stack, service, name, topic) == value

    await eventually(is_there)


async def publish(tenant, commands):
    """They go to the first partition in one batch, with the timestamps of a minute ago."""
    async with AIOKafkaProducer(bootstrap_servers=tenant.stack.kafka_servers) as producer:
        topic, when = f"{tenant.stack.topic_prefix}commands", int((time.time() - 60) * 1000)
        batch = producer.create_batch()
        for it in commands:
            value = json.dumps(command(tenant.id, *it)).encode()
            assert batch.append(timestamp=when, key=None, value=value)
        await (await producer.send_batch(batch, topic, partition=0))


def job(id):
    return "EnqueueMessage", {"userId": "agent", "id": id, "number": fresh_number(), "message": id}


def filler(count):
    return [("UpsertUser", {"id": n, "username": "filler"}) for n in range(count)]


UNREADABLE = ("NoSuchCommand", {})


async def leave_waiting(tenant):
    """A job, a chat and a note, whose backlog ends in a dead letter that has nowhere to go."""
    stack, ticket = tenant.stack, await tenant.ticket(await tenant.account())
    await delete_topic(stack.kafka_servers, f"{stack.topic_prefix}dead-letters")
    await metric_becomes(stack, "scheduler-api", "topic_missing", "dead-letters", 1)
    late = {"userId": "agent", "ticketId": ticket.id, "body": "Hi", "scheduledAt": in_seconds(0)}
    scheduled = [
        ("ScheduleMessage", late | {"id": it, "messageType": it}) for it in ("chat", "note")
    ]
    await publish(tenant, [job("job"), *scheduled, UNREADABLE])
    await all_are(tenant, "pending", "awaiting_commands")


async def all_are(tenant, status, block=None):
    async def check():
        queued = data(await tenant.api.get("/whatsapp/queue/job"))
        scheduled = data(await tenant.api.get("/scheduled-messages/mine"))["results"]
        assert (queued["status"], queued["blocked_by"]) == (status, block)
        assert [(it["status"], it["blockedBy"]) for it in scheduled] == [(status, block)] * 2
        return True

    await eventually(check, interval=0.1)


async def test_what_waits_for_a_deleted_topic_goes_on_and_the_loss_shows(private, tenant):
    await leave_waiting(tenant)
    await delete_topic(private.kafka_servers, f"{private.topic_prefix}commands")

    await all_are(tenant, "sent")
    assert await metric(private, "scheduler-api", "consumer_up", "commands") == 0
    async with aiohttp.request("GET", f"{private.service('scheduler-api').url}/readyz") as answer:
        assert (await answer.json())["status"] == "degraded"


async def test_a_new_topic_that_has_outgrown_the_old_is_read_whole_and_guarded(private, tenant):
    api, topic = private.service("scheduler-api"), f"{private.topic_prefix}commands"
    account = await tenant.account()
    await publish(tenant, [*filler(20), job("old")])
    await job_becomes(tenant, "old", "sent")
    replaced = await metric(private, "scheduler-api", "topics_replaced_total", "commands")

    api.freeze()
    try:
        await delete_topic(private.kafka_servers, f"{private.topic_prefix}dead-letters")
        await make_again(private.kafka_servers, topic)
        # Of these, only the cancel and the filler before it are past the old topic's end.
        await publish(tenant, [job("first"), job("cancelled"), *filler(20), UNREADABLE])
        await publish(tenant, [("CancelMessage", {"userId": "agent", "id": "cancelled"})])
        await asyncio.sleep(SAME_TOPIC_SECONDS)  # The replica stands still for this long.
    finally:
        api.thaw()

    await job_becomes(tenant, "cancelled", "cancelled")
    assert data(await tenant.api.get("/whatsapp/queue/first"))["blocked_by"] == "awaiting_commands"
    await migrate(private, private.topic_prefix)
    await job_becomes(tenant, "first", "sent")
    async with GatewayControl(private.gateway_url) as gateway:
        assert [it.text for it in await gateway.calls(account.instance)] == ["old", "first"]
    assert await metric(private, "scheduler-api", "topics_replaced_total", "commands") > replaced


async def test_a_new_topic_is_guarded_before_it_is_as_long_as_the_old(private, tenant):
    await publish(tenant, [*filler(20), ("UpsertUser", {"id": "last", "username": "last"})])
    progress = "SELECT FROM partition_progress WHERE applied > 20"
    await eventually(lambda: sql(private.database_url, progress))
    # Postgres goes back, and is told again how far the commands have been applied.
    await sql(private.database_url, "DELETE FROM partition_progress")
    await eventually(lambda: sql(private.database_url, progress))

    await make_again(private.kafka_servers, f"{private.topic_prefix}commands")
    await leave_waiting(tenant)
    await migrate(private, private.topic_prefix)
    await all_are(tenant, "sent")


async def test_sending_and_events_go_on_when_their_topics_are_back(private, tenant):
    readers = {"events": "notifier", "send-due": "whatsapp-sender"}
    await tenant.account()
    for topic in readers:
        await delete_topic(private.kafka_servers, private.topic_prefix + topic)
    for topic, service in readers.items():
        await metric_becomes(private, service, "topic_missing", topic, 1)
        await metric_becomes(private, service, "consumer_up", topic, 0)
    assert not await private.service("whatsapp-sender").is_ready()
    waiting = await tenant.enqueue()

    for topic in readers:
        await make_again(private.kafka_servers, private.topic_prefix + topic, partitions=2)
    events = await tenant.events()
    await events.wait_for("MessageSent", subject=waiting["id"])
    for topic, service in readers.items():
        await metric_becomes(private, service, "consumer_up", topic, 1)
        assert await metric(private, service, "topics_replaced_total", topic) >= 1


async def test_what_waits_for_commands_that_retention_deleted_goes_on(private, tenant):
    await leave_waiting(tenant)
    api, first = (
        private.service("scheduler-api"),
        TopicPartition(f"{private.topic_prefix}commands", 0),
    )
    await api.terminate()
    async with kafka_admin(private.kafka_servers) as admin:
        await admin.delete_records({first: RecordsToDelete(before_offset=-1)})
    await api.start()
    await all_are(tenant, "sent")


async def test_what_waits_for_a_topic_of_another_prefix_goes_on(private, tenant):
    """This comes last, since it leaves the stack on the new prefix."""
    await leave_waiting(tenant)
    prefix = f"{private.topic_prefix}new."
    moved = [private.service(it) for it in ("scheduler-api", "dispatcher", "whatsapp-sender")]
    await together(migrate(private, prefix), *(it.terminate() for it in moved))
    for environment in (private.environment, *(it.environment for it in moved)):
        environment["RECADO_TOPIC_PREFIX"] = prefix
    await together(*(it.start() for it in moved))

    await all_are(tenant, "sent")
    assert await metric(private, "scheduler-api", "topics_replaced_total", "commands") == 1
