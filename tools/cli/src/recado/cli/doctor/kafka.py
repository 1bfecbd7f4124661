from collections.abc import AsyncIterator, Iterator
from datetime import timedelta

from recado.cli.dead_letters import LetterSettings
from recado.cli.doctor.finding import Finding
from recado.runtime.kafka import KafkaUnavailable, Topics
from recado.runtime.kafka.topics import TopicFacts, describe_topics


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
