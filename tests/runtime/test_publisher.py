import os

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.partitioner import DefaultPartitioner

from recado.runtime.kafka import RecordTooLarge, Topics, TopicsMissing, ensure_topics
from recado.runtime.kafka.connection import admin_client
from recado.runtime.kafka.topics import BATCH_BYTES, describe_topics
from tests.runtime.support import PATIENCE, Inbox, reliable


async def test_each_key_keeps_its_order_on_its_standard_partition(kafka, topic, publisher):
    records = [(b"key-%d" % (n % 17), b"%1000d" % n) for n in range(5000)]
    await publisher.publish(topic, records, timeout=PATIENCE)
    inbox = Inbox()
    async with reliable(kafka, topic, inbox):
        await inbox.holds(len(records))
    for key in {key for key, _ in records}:
        arrived = [record for record in inbox.records if record.key == key]
        assert [record.value for record in arrived] == [v for k, v in records if k == key]
        assert {r.partition for r in arrived} == {DefaultPartitioner()(key, [0, 1, 2], [0, 1, 2])}


async def test_an_oversized_record_is_named_and_the_next_still_goes(kafka, topic, publisher):
    large = os.urandom(1_000_000)
    await publisher.publish(topic, [(b"k", large)], timeout=PATIENCE)
    with pytest.raises(RecordTooLarge, match=topic):
        await publisher.publish(topic, [(b"k", os.urandom(2_000_000))], timeout=PATIENCE)
    await publisher.publish(topic, [(b"k", b"next")], timeout=PATIENCE)
    inbox = Inbox()
    async with reliable(kafka, topic, inbox):
        await inbox.holds(2)
    assert inbox.values == [large, b"next"]


async def test_a_dead_letter_may_be_larger_than_its_original(kafka, topic, publisher):
    dead_letters, inbox = Topics(kafka.topic_prefix).dead_letters, Inbox()
    await publisher.publish(dead_letters, [(None, os.urandom(2_000_000))], timeout=PATIENCE)
    async with reliable(kafka, dead_letters, inbox):
        await inbox.holds(1)
    assert len(inbox.values[0]) == 2_000_000


async def test_publishing_before_the_migration_names_the_remedy(publisher):
    with pytest.raises(TopicsMissing, match="recado migrate"):
        await publisher.publish("absent", [(None, b"v")], timeout=PATIENCE)


async def test_topics_are_created_once_with_their_retention(kafka):
    topics = Topics(kafka.topic_prefix)
    hours = {topics.commands: 168, topics.events: 168, topics.send_due: 1, topics.dead_letters: 720}
    assert await ensure_topics(kafka) == list(hours)
    assert await ensure_topics(kafka) == []
    async with admin_client(kafka) as admin:
        assert {len(t["partitions"]) for t in await admin.describe_topics(list(hours))} == {3}
        (answer,) = await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, t, {"retention.ms": None}) for t in hours]
        )
    kept = {name: int(entries[0][1]) / 3_600_000 for *_, name, entries in answer.resources}
    assert kept == hours


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"kafka_create_topics": False}, "RECADO_KAFKA_CREATE_TOPICS"),
        ({"kafka_replication": 99}, "RECADO_KAFKA_REPLICATION"),
    ],
)
async def test_topics_that_cannot_be_created_are_named(kafka, change, remedy):
    with pytest.raises(TopicsMissing, match=remedy) as raised:
        await ensure_topics(kafka.model_copy(update=change))
    assert Topics(kafka.topic_prefix).send_due in str(raised.value)


async def test_full_batches_fit_the_smallest_limit_that_recado_asks_for(kafka, topic, publisher):
    offers = Topics(kafka.topic_prefix).send_due
    limits = {it.name: it.config["max.message.bytes"] for it in await describe_topics(kafka)}
    assert int(limits[offers]) == BATCH_BYTES
    await publisher.publish(offers, [(b"k", os.urandom(30))] * 30_000, timeout=PATIENCE)
    with pytest.raises(RecordTooLarge):
        await publisher.publish(offers, [(b"k", os.urandom(BATCH_BYTES))], timeout=PATIENCE)
