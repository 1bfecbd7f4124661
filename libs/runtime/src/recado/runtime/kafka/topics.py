"""The four topics, and their creation."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from recado.runtime.kafka.connection import KafkaUnavailable, admin_client, of_any_broker
from recado.runtime.settings import KafkaSettings

# Kafka applies a topic's max.message.bytes to each batch. A larger record has a batch to itself.
BATCH_BYTES = 512 * 1024
# A command or an event with the longest texts that recado accepts stays under this.
MESSAGE_MAX_BYTES = 1024 * 1024
# A dead letter is its original, no longer compressed, plus headers.
DEAD_LETTER_MAX_BYTES = 8 * 1024 * 1024
# The consumer groups, without the prefix.
COMMANDS_GROUP = "scheduler-api"
OFFERS_GROUP = "whatsapp-sender"
DEAD_LETTERS_GROUP = "dead-letters"
TOPIC_IDS_GROUP = "topic-ids"


class TopicsMissing(KafkaUnavailable):
    def __init__(self, names: list[str], remedy: str = "Run `recado migrate`.") -> None:
        super().__init__(f"Kafka lacks the topics {', '.join(names)}. {remedy}")


class Topics:
    def __init__(self, prefix: str) -> None:
        self.commands = f"{prefix}commands"
        self.events = f"{prefix}events"
        self.send_due = f"{prefix}send-due"
        self.dead_letters = f"{prefix}dead-letters"


def bytes_needed(topics: Topics) -> dict[str, int]:
    """The least max.message.bytes with which each topic takes all that recado writes to it."""
    return {
        topics.commands: MESSAGE_MAX_BYTES,
        topics.events: MESSAGE_MAX_BYTES,
        topics.send_due: BATCH_BYTES,
        topics.dead_letters: DEAD_LETTER_MAX_BYTES,
    }


def _configs(topics: Topics) -> dict[str, dict[str, str]]:
    configs = {
        topics.commands: _kept_for(timedelta(days=7)),
        topics.events: _kept_for(timedelta(days=7)),
        topics.send_due: _kept_for(timedelta(hours=1)),
        topics.dead_letters: _kept_for(timedelta(days=30)),
    }
    # Commands keep the broker's limit, which their producers may rely on to carry media.
    for name in (topics.events, topics.send_due, topics.dead_letters):
        configs[name]["max.message.bytes"] = str(bytes_needed(topics)[name])
    return configs


def _kept_for(retention: timedelta) -> dict[str, str]:
    # The policy is stated, since a cluster that compacts by default keeps one record of each key.
    return {"cleanup.policy": "delete", "retention.ms": str(retention // timedelta(milliseconds=1))}


async def ensure_topics(settings: KafkaSettings) -> list[str]:
    """Create the topics that are missing, and return their names."""
    configs = _configs(Topics(settings.topic_prefix))
    async with admin_client(settings) as admin:
        missing = await _missing(admin, list(configs))
        if not missing:
            return []
        if not settings.kafka_create_topics:
            raise TopicsMissing(missing, "Create them, or set RECADO_KAFKA_CREATE_TOPICS=true.")
        response = await admin.create_topics(
            [_new_topic(settings, name, configs[name]) for name in missing]
        )
        outcomes = {name: errors.for_code(code) for name, code, *_ in response.topic_errors}
        fine = (errors.NoError, errors.TopicAlreadyExistsError)
        if refused := [name for name in missing if outcomes[name] not in fine]:
            raise TopicsMissing(refused, _remedy(outcomes[refused[0]]))
        while await _missing(admin, missing):  # Brokers learn of a new topic a moment later.
            await asyncio.sleep(0.05)
        return [name for name in missing if outcomes[name] is errors.NoError]


def _new_topic(settings: KafkaSettings, name: str, config: dict[str, str]) -> NewTopic:
    # NewTopic takes -1, which asks for the cluster's default, only together with assignments.
    assignments: dict[int, list[int]] | None = {} if settings.kafka_replication == -1 else None
    return NewTopic(
        name, settings.kafka_partitions, settings.kafka_replication, assignments, config
    )


def _remedy(refusal: type[errors.KafkaError]) -> str:
    if refusal is errors.InvalidReplicationFactorError:
        return "The cluster cannot hold that many replicas; lower RECADO_KAFKA_REPLICATION."
    return (
        f"It refused to create them ({refusal.__name__}); have its operator create them "
        "and let recado's user describe, read and write them."
    )


@dataclass(frozen=True)
class TopicFacts:
    name: str
    replicas: int
    # This is empty if Kafka does not let recado's user read the topic's configuration.
    config: dict[str, str]


async def describe_topics(settings: KafkaSettings) -> list[TopicFacts]:
    names = list(_configs(Topics(settings.topic_prefix)))
    async with admin_client(settings) as admin:
        if missing := await _missing(admin, names):
            raise TopicsMissing(missing, "Run `recado migrate`, or have them created and allowed.")
        layouts = {
            topic["topic"]: topic for topic in await of_any_broker(admin.describe_topics, names)
        }
        answers = await of_any_broker(
            admin.describe_configs,
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in names],
        )
    configs = {
        name: {entry[0]: entry[1] for entry in entries}
        for answer in answers
        for *_, name, entries in answer.resources
    }
    return [
        TopicFacts(
            name, min(len(part["replicas"]) for part in layouts[name]["partitions"]), configs[name]
        )
        for name in names
    ]


async def require_topic(settings: KafkaSettings, name: str) -> None:
    """Call this before a client names a topic, or the broker may create it with one partition."""
    async with admin_client(settings) as admin:
        await require_listed(admin, name)


async def require_listed(admin: AIOKafkaAdminClient, name: str) -> None:
    if await _missing(admin, [name]):
        raise TopicsMissing([name])


async def _missing(admin: AIOKafkaAdminClient, names: list[str]) -> list[str]:
    existing = set(await of_any_broker(admin.list_topics))
    return [name for name in names if name not in existing]
