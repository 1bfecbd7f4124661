"""A broker of our own, with TLS, SCRAM and ACLs, which these tests may also kill."""

import asyncio
import ipaddress
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from recado.devstack.kafka import LocalKafka
from recado.runtime.kafka import (
    Consumer,
    KafkaUnavailable,
    Publisher,
    Topics,
    TopicsMissing,
    client_options,
    ensure_topics,
)
from recado.runtime.settings import KafkaSettings, SettingsError
from tests.runtime.support import PATIENCE, Inbox, numbered, reliable
from tests.support.waiting import eventually


def write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=broker")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "cert.pem").write_bytes(certificate)
    (folder / "key.pem").write_bytes(private)
    (folder / "keystore.pem").write_bytes(private + certificate)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    write_certificate(folder)
    return folder


@pytest.fixture(scope="module")
async def broker(folder):
    broker = LocalKafka(
        folder,
        listeners={"SECURE": "SASL_SSL", "MUTUAL": "SSL"},
        properties={
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(folder / "keystore.pem"),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(folder / "cert.pem"),
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.secure.sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.secure.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:recado;User:CN=broker",
            "auto.create.topics.enable": "true",  # Kafka's own default.
        },
        format_arguments=[
            *("--add-scram", "SCRAM-SHA-512=[name=recado,password=correct-horse]"),
            *("--add-scram", "SCRAM-SHA-512=[name=guest,password=correct-horse]"),
        ],
    )
    try:
        await broker.start()
        yield broker
    finally:
        await broker.process.kill()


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


async def test_clients_outlive_a_crash_of_the_broker_and_pile_nothing_up(secured, broker):
    settings = secured()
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
