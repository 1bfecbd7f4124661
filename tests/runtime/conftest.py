import os
import uuid

import pytest

from recado.runtime.kafka import (
    Publisher,
    Topics,
    connection,
    consumer,
    ensure_topics,
    subscription,
)
from recado.runtime.settings import KafkaSettings


@pytest.fixture(autouse=True)
def no_inherited_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("RECADO_", "OTEL_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(connection, "RECONNECT_SECONDS", 0.2)
    monkeypatch.setattr(subscription, "LONG_POLL_MS", 100)
    monkeypatch.setattr(subscription, "HEARTBEAT_MS", 100)
    monkeypatch.setattr(consumer, "LOOK_EVERY_SECONDS", 0.1)
    monkeypatch.setattr(consumer, "CLOSE_SECONDS", 1.5)
    monkeypatch.setattr(consumer, "LAST_COMMIT_SECONDS", 1.5)


@pytest.fixture
def kafka(infrastructure):
    """Settings with a topic prefix of the test's own, and no topics yet."""
    return KafkaSettings(
        kafka_servers=infrastructure.kafka_servers,
        topic_prefix=f"test-{uuid.uuid4().hex[:8]}.",
        kafka_partitions=3,
    )


@pytest.fixture
async def topic(kafka):
    await ensure_topics(kafka)
    return Topics(kafka.topic_prefix).commands


@pytest.fixture
async def publisher(kafka):
    async with Publisher(kafka) as publisher:
        yield publisher
