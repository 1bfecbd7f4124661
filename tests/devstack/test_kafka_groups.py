import uuid
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from tests.support.waiting import eventually

PARTITIONS = range(4)


async def read(consumer, count):
    values = {(await consumer.getone()).value.decode() for _ in range(count)}
    await consumer.commit()
    return values


async def test_two_members_share_a_topic_and_one_takes_over_where_the_other_left(infrastructure):
    topic = f"proof-{uuid.uuid4().hex}"
    where = {"bootstrap_servers": infrastructure.kafka_servers}
    async with AsyncExitStack() as cleanup:
        admin = AIOKafkaAdminClient(**where)
        await admin.start()
        cleanup.push_async_callback(admin.close)
        await admin.create_topics([NewTopic(topic, len(PARTITIONS), 1)])
        cleanup.push_async_callback(admin.delete_topics, [topic])
        producer = await cleanup.enter_async_context(
            AIOKafkaProducer(**where, enable_idempotence=True)
        )

        async def publish(label):
            for partition in PARTITIONS:
                value = f"{label}{partition}".encode()
                await producer.send_and_wait(topic, value, partition=partition)

        def member():
            return AIOKafkaConsumer(
                topic,
                **where,
                group_id=topic,
                auto_offset_reset="earliest",
                enable_auto_commit=False,
                heartbeat_interval_ms=200,
            )

        stayer = await cleanup.enter_async_context(member())
        async with member() as leaver:
            await eventually(lambda: len(stayer.assignment()) == len(leaver.assignment()) == 2)
            await publish("a")
            assert await read(stayer, 2) | await read(leaver, 2) == {"a0", "a1", "a2", "a3"}

        await eventually(lambda: len(stayer.assignment()) == 4)
        await publish("b")
        assert await read(stayer, 4) == {"b0", "b1", "b2", "b3"}
