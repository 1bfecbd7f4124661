"""A broker of our own, with TLS, SCRAM and ACLs, which these tests may also kill."""

import asyncio
import uuid

import pytest
from aiokafka.admin import AIOKafkaAdminClient

from recado.runtime.kafka import (
    Consumer,
    KafkaUnavailable,
    Publisher,
    Topics,
    TopicsMissing,
    client_options,
    ensure_topics,
)
from recado.runtime.kafka.connection import admin_client
from recado.runtime.kafka.topic_watch import TopicWatch
from recado.runtime.settings import KafkaSettings, SettingsError
from tests.runtime.secured import secured_broker, write_certificate
from tests.runtime.support import PATIENCE, Inbox, numbered, reliable
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    write_certificate(folder)
    return folder


@pytest.fixture(scope="module")
async def broker(folder):
    async with secured_broker(folder) as broker:
        yield broker


@pytest.fixture
def secured(broker, folder):
    def settings(**changes):
        usual = {
            "kafka_servers": broker.addresses["SECURE"],
            "topic_prefix": f"test-{uuid.uuid4().hex[:8]}.",
            "kafka_partitions": 3,
            "kafka_ca_file": folder / "cert.pem",
            "kafka_username": "recado",
            "kafka_password": "correct-horse",
        }
        return KafkaSettings(**usual | changes)

    return settings


async def round_trip(settings):
    await ensure_topics(settings)
    topic, inbox = Topics(settings.topic_prefix).commands, Inbox()
    async with Publisher(settings) as publisher, reliable(settings, topic, inbox):
        await publisher.publish(topic, [(b"k", b"hello")], timeout=PATIENCE)
        await inbox.holds(1)
    return inbox.values


async def test_records_travel_over_tls_with_scram(secured):
    assert await round_trip(secured()) == [b"hello"]


async def test_records_travel_over_mutual_tls(secured, broker, folder):
    settings = secured(
        kafka_servers=broker.addresses["MUTUAL"],
        kafka_cert_file=folder / "cert.pem",
        kafka_key_file=folder / "key.pem",
        kafka_username=None,
        kafka_password=None,
    )
    assert await round_trip(settings) == [b"hello"]


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"kafka_password": "battery-staple"}, "refused the username or password"),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "RECADO_KAFKA_SASL_MECHANISM"),
        ({"kafka_ca_file": None, "kafka_tls": True}, "RECADO_KAFKA_CA_FILE"),
        ({"kafka_ca_file": None}, "TLS"),
        ({"kafka_username": None, "kafka_password": None}, "SASL"),
    ],
)
async def test_a_connection_mistake_is_named(secured, mistake, named):
    with pytest.raises(KafkaUnavailable, match=named) as raised:
        await ensure_topics(secured(**mistake))
    assert "battery-staple" not in str(raised.value)


def test_a_ca_file_without_certificates_is_named(secured, folder):
    with pytest.raises(SettingsError, match="RECADO_KAFKA_CA_FILE"):
        Publisher(secured(kafka_ca_file=folder / "key.pem"))


async def test_without_the_right_to_create_topics_they_are_named(secured):
    with pytest.raises(TopicsMissing, match=r"send-due.*TopicAuthorizationFailed"):
        await ensure_topics(secured(kafka_username="guest"))


async def test_a_topic_that_may_not_be_seen_is_not_taken_for_deleted(secured):
    settings = secured(kafka_username="guest")
    watch = TopicWatch(settings, Topics(settings.topic_prefix).commands)
    with pytest.raises(KafkaUnavailable):
        async with admin_client(settings) as admin:
            await watch.look(admin)
    assert not watch.is_missing


async def test_starting_early_never_makes_the_broker_create_a_topic(secured):
    settings = secured()
    topic = Topics(settings.topic_prefix).commands
    async with reliable(settings, topic, Inbox()), Publisher(settings) as publisher:
        with pytest.raises(TopicsMissing):
            await publisher.publish(topic, numbered(1), timeout=PATIENCE)
        admin = AIOKafkaAdminClient(**client_options(settings))
        await admin.start()
        topics = await admin.list_topics()
        await admin.close()
    assert topic not in topics


async def test_running_clients_never_make_the_broker_create_a_deleted_topic(secured):
    settings = secured()
    await ensure_topics(settings)
    topic, inbox = Topics(settings.topic_prefix).commands, Inbox()
    listener = Consumer(settings, topic, Inbox(), group=None, at_least_once=False, max_records=9)
    async with (
        Publisher(settings) as publisher,
        reliable(settings, topic, inbox) as member,
        listener,
        admin_client(settings) as admin,
    ):
        await publisher.publish(topic, numbered(1), timeout=PATIENCE)
        await inbox.holds(1)
        await eventually(listener.ready)
        await admin.delete_topics([topic])
        await eventually(lambda: member.watch.is_missing and listener.watch.is_missing)
        for _ in range(2):  # The first may find out only from the broker's refusal.
            with pytest.raises(KafkaUnavailable):
                await publisher.publish(topic, numbered(1), timeout=0.5)
        assert topic not in await admin.list_topics()


async def test_clients_outlive_a_crash_of_the_broker_and_pile_nothing_up(secured, broker):
    settings = secured(kafka_session_timeout_seconds=2)
    await ensure_topics(settings)
    topic, inbox, fan_out = Topics(settings.topic_prefix).commands, Inbox(), Inbox()
    listener = Consumer(settings, topic, fan_out, group=None, at_least_once=False, max_records=50)
    async with Publisher(settings) as early, reliable(settings, topic, inbox) as member, listener:
        await eventually(listener.ready)
        await early.publish(topic, [(b"k", b"before")], timeout=PATIENCE)
        await inbox.holds(1)

        offers = Consumer(settings, topic, Inbox(), group="g", at_least_once=False, max_records=9)
        async with offers:  # It must be able to stop during the outage.
            await eventually(offers.ready)
            await broker.process.kill()
        for _ in range(40):
            with pytest.raises(KafkaUnavailable):
                await early.publish(topic, [(b"k", b"during")], timeout=0.02)
        assert await asyncio.gather(early.ready(), member.ready()) == [False, False]

        async with Publisher(settings) as late:
            await broker.start()
            await early.publish(topic, [(b"k", b"after")], timeout=PATIENCE)
            await late.publish(topic, [(b"k", b"last")], timeout=PATIENCE)
        await eventually(lambda: b"last" in inbox.values and b"last" in fan_out.values)
        assert await asyncio.gather(early.ready(), member.ready()) == [True, True]
    assert b"after" in inbox.values
    assert [v for v in fan_out.values if v != b"during"] == [b"before", b"after", b"last"]
    assert fan_out.values.count(b"during") <= 2
