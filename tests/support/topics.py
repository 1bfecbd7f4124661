"""recado's topics as another service would use them: with plain aiokafka and JSON."""

import json
import uuid
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import NewTopic

from recado.devstack.kafka import kafka_admin
from tests.support.inbox import Inbox, includes
from tests.support.waiting import eventually


def command(tenant_id, type, data, **envelope):
    return {
        "specversion": "1.0",
        "id": uuid.uuid4().hex,
        "source": "tests",
        "type": type,
        "time": datetime.now(UTC).isoformat(),
        "tenantid": tenant_id,
        "data": data,
        **envelope,
    }


@asynccontextmanager
async def read_topic(stack, name):
    """A consumer, in no group, of what reaches the topic from now on."""
    topic = stack.topic_prefix + name
    async with AIOKafkaConsumer(topic, bootstrap_servers=stack.kafka_servers) as consumer:
        assert consumer.assignment(), f"{topic} does not exist"
        for partition in consumer.assignment():
            await consumer.position(partition)  # Fixes where "now" is.
        yield consumer


async def commands_handled(stack, through):
    """Waits until a published record, and all before it in its partition, are done with."""
    group = f"{stack.topic_prefix}scheduler-api"
    async with AIOKafkaConsumer(bootstrap_servers=stack.kafka_servers, group_id=group) as consumer:

        async def is_committed():
            return (await consumer.committed(through.topic_partition) or 0) > through.offset

        await eventually(is_committed, timeout=90)


class EventReader(Inbox):
    """One tenant's events. `received` holds the envelopes, repeats included."""

    def __init__(self, consumer, tenant_id):
        events = (json.loads(record.value) async for record in consumer)
        super().__init__(event async for event in events if event["tenantid"] == tenant_id)

    def named(self, type, /, **fields):
        """The events of that type with those envelope fields, each once."""
        wanted = {"type": type, **fields}
        return list({e["id"]: e for e in self.received if includes(e, wanted)}.values())

    async def wait_for(self, type, /, *, timeout=20, **fields):
        """The first such event, as in `wait_for("MessageSent", subject=id, data={...})`."""
        __tracebackhide__ = True
        wanted = {"type": type, **fields}
        return await self.first(lambda event: includes(event, wanted), wanted, timeout)


@asynccontextmanager
async def read_events(stack, tenant_id):
    async with (
        read_topic(stack, "events") as consumer,
        aclosing(EventReader(consumer, tenant_id)) as reader,
    ):
        yield reader


async def delete_topic(servers, topic):
    async with kafka_admin(servers) as admin:
        await admin.delete_topics([topic])


async def make_again(servers, topic, partitions=3):
    """Puts an empty topic in the place of this one, whether or not it is still there."""
    async with kafka_admin(servers) as admin:
        await admin.delete_topics([topic])
        await admin.create_topics([NewTopic(topic, partitions, 1)])

        async def is_listed():
            listed = {it["topic"]: len(it["partitions"]) for it in await admin.describe_topics()}
            return listed.get(topic) == partitions

        await eventually(is_listed)
