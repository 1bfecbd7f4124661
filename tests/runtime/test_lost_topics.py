import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from prometheus_client import REGISTRY

from recado.runtime.kafka import Consumer, KafkaUnavailable, client_options, topic_watch
from recado.runtime.kafka.connection import admin_client
from recado.runtime.kafka.topic_watch import TopicWatch
from tests.runtime.support import PATIENCE, Inbox, numbered, reliable
from tests.support.topics import make_again
from tests.support.waiting import eventually


def replacements(topic):
    return REGISTRY.get_sample_value("recado_topics_replaced_total", {"topic": topic})


async def test_running_clients_follow_a_topic_to_more_partitions_and_to_fewer(
    kafka, topic, publisher
):
    inbox, fan_out = Inbox(), Inbox()
    listener = Consumer(kafka, topic, fan_out, group=None, at_least_once=False, max_records=50)

    async def both_hear_from(partitions):
        inbox.records, fan_out.records = [], []
        try:
            await publisher.publish(topic, numbered(17), timeout=0.5)
        except KafkaUnavailable:
            return False
        await asyncio.sleep(0.1)
        heard = ({record.partition for record in it.records} for it in (inbox, fan_out))
        return all(it == set(range(partitions)) for it in heard)

    async with reliable(kafka, topic, inbox), listener:
        await eventually(lambda: both_hear_from(3))
        for partitions in (5, 2):
            before = replacements(topic)
            await make_again(kafka.kafka_servers, topic, partitions)
            await eventually(lambda count=partitions: both_hear_from(count))
            assert replacements(topic) > before


@pytest.mark.parametrize(("note", "first"), [("an-earlier-topic", 0), ("", 3)])
async def test_an_offset_is_obeyed_unless_it_is_of_an_earlier_topic(
    kafka, topic, publisher, note, first
):
    await publisher.publish(topic, [(b"k", b"%d" % n) for n in range(5)], timeout=PATIENCE)
    parts, inbox = [TopicPartition(topic, n) for n in range(3)], Inbox()
    async with AIOKafkaConsumer(
        **client_options(kafka), group_id=f"{kafka.topic_prefix}workers", enable_auto_commit=False
    ) as earlier:
        earlier.assign(parts)
        await earlier.commit(dict.fromkeys(parts, (3, note)))
    async with reliable(kafka, topic, inbox):
        await inbox.holds(5 - first)
    assert list(map(int, inbox.values)) == list(range(first, 5))


async def test_a_topic_keeps_its_id_when_that_is_renewed(kafka, topic, monkeypatch):
    async with admin_client(kafka) as admin:
        id = await TopicWatch(kafka, topic).look(admin)
        monkeypatch.setattr(topic_watch, "RENEW_AFTER_SECONDS", -1)
        assert await TopicWatch(kafka, topic).look(admin) == id
