from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from math import inf

from recado.cli.dead_letters import LetterSettings
from recado.cli.doctor.finding import Finding
from recado.runtime.kafka import KafkaUnavailable, Topics
from recado.runtime.kafka.topics import (
    DEAD_LETTER_MAX_BYTES,
    TopicFacts,
    bytes_needed,
    describe_topics,
)


async def check(settings: LetterSettings) -> AsyncIterator[Finding]:
    try:
        topics = await describe_topics(settings)
    except KafkaUnavailable as error:
        yield Finding("FAIL", str(error))
        return
    yield Finding("ok", f"The topics {', '.join(topic.name for topic in topics)} exist.")
    if any(topic.replicas == 1 for topic in topics):
        yield Finding(
            "warn",
            "A topic has one replica, so a broker's loss loses commands and events; "
            "in production give each three.",
        )
    for topic in topics:
        for finding in _configuration(topic, settings):
            yield finding
    for finding in _sizes(topics, Topics(settings.topic_prefix)):
        yield finding


def _sizes(topics: list[TopicFacts], names: Topics) -> Iterator[Finding]:
    limits = {it.name: int(it.config["max.message.bytes"]) for it in topics if it.config}
    for name, needed in bytes_needed(names).items():
        if limits.get(name, needed) < needed:
            yield Finding(
                "FAIL",
                f"{name} refuses records over {limits[name]:,} bytes, and one that it refuses "
                f"holds up those after it; set its max.message.bytes to {needed} or more.",
            )
    if (
        limits.get(names.commands, 0)
        >= limits.get(names.dead_letters, inf)
        >= DEAD_LETTER_MAX_BYTES
    ):
        yield Finding(
            "warn",
            f"{names.commands} takes records too large to be set aside; give "
            f"{names.dead_letters} the higher max.message.bytes.",
        )


def _configuration(topic: TopicFacts, settings: LetterSettings) -> Iterator[Finding]:
    if not topic.config:
        yield Finding("warn", f"Cannot read the settings of {topic.name}; allow DescribeConfigs.")
        return
    if "compact" in topic.config["cleanup.policy"]:
        yield Finding(
            "FAIL", f"{topic.name} is compacted, which drops records; set cleanup.policy=delete."
        )
    remembered_ms = timedelta(days=settings.command_key_days) / timedelta(milliseconds=1)
    is_commands = topic.name == Topics(settings.topic_prefix).commands
    if is_commands and not 0 <= int(topic.config["retention.ms"]) < remembered_ms:
        yield Finding(
            "FAIL",
            f"{topic.name} keeps commands for longer than recado remembers them, so a rewind "
            "would apply them twice; lower its retention.ms or raise RECADO_COMMAND_KEY_DAYS.",
        )
