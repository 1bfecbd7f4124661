import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import NewTopic

from recado.devstack.kafka import kafka_admin
from recado.devstack.kafka_cluster import KafkaCluster
from recado.devstack.postgres_pair import PostgresPair
from recado.devstack.process import together
from recado.runtime.kafka.topics import require_topic
from recado.runtime.settings import KafkaSettings
from tests.devstack.test_servers import query

WORDS = "SELECT string_agg(word, ' ' ORDER BY word) FROM words"


@pytest.fixture
async def pair(tmp_path):
    pair = PostgresPair(tmp_path)
    try:
        await pair.start()
        await query(pair.url, "CREATE TABLE words AS SELECT 'a' AS word")
        yield pair
    finally:
        await pair.stop()


async def test_a_promoted_standby_lacks_just_what_came_after_it_was_cut_off(pair):
    for kept, expected in (("b", "a b"), ("c", "a b c")):
        old_primary = pair.primary
        await query(pair.url, f"INSERT INTO words VALUES ('{kept}')")
        await pair.cut_off_standby()
        await query(pair.url, "INSERT INTO words VALUES ('lost')")

        await pair.fail_over()

        assert not old_primary.process.running
        assert await query(pair.url, WORDS) == expected
        await pair.rebuild_standby()
        assert await query(old_primary.url, "SELECT pg_is_in_recovery()")


async def test_a_restore_takes_the_database_back_to_its_dump(pair, tmp_path):
    await pair.primary.dump("postgres", tmp_path / "dump")
    await query(pair.url, "INSERT INTO words VALUES ('lost')")

    await pair.primary.restore("postgres", tmp_path / "dump")

    assert await query(pair.url, WORDS) == "a"


async def test_three_brokers_keep_and_take_records_when_their_leader_is_killed(tmp_path):
    cluster = KafkaCluster(tmp_path)
    where = {"bootstrap_servers": cluster.servers}
    try:
        await cluster.start()
        async with kafka_admin(cluster.servers) as admin:
            await admin.create_topics([NewTopic("kept", 1, 3)])
            async with AIOKafkaProducer(**where, enable_idempotence=True) as producer:
                await producer.send_and_wait("kept", b"before")
                [topic] = await admin.describe_topics(["kept"])
                await cluster.processes[topic["partitions"][0]["leader"] - 1].kill()
                settings = KafkaSettings(kafka_servers=cluster.servers)
                await together(*(require_topic(settings, "kept") for _ in range(12)))
                await producer.send_and_wait("kept", b"after")
        async with AIOKafkaConsumer("kept", **where, auto_offset_reset="earliest") as consumer:
            assert [(await consumer.getone()).value for _ in range(2)] == [b"before", b"after"]
    finally:
        await cluster.stop()
