"""How far a consumer group is behind, seen from outside it."""

from aiokafka import AIOKafkaConsumer, TopicPartition

from recado.runtime.kafka.connection import admin_client, client_options, finish_within
from recado.runtime.kafka.topics import require_topic
from recado.runtime.settings import KafkaSettings


async def group_lag(settings: KafkaSettings, group: str, topic: str) -> int:
    """The records of `topic` that `group`, named without the prefix, has not committed."""
    await require_topic(settings, topic)
    async with admin_client(settings) as admin:
        (described,) = await admin.describe_topics([topic])
        partitions = [TopicPartition(topic, part["partition"]) for part in described["partitions"]]
        # It subscribes to nothing, so it never joins the group.
        reader = AIOKafkaConsumer(
            **client_options(settings),
            group_id=settings.topic_prefix + group,
            enable_auto_commit=False,
            isolation_level="read_committed",
        )
        try:
            await reader.start()
            committed = {part: await reader.committed(part) or 0 for part in partitions}
            first = await reader.beginning_offsets(partitions)
            end = await reader.end_offsets(partitions)
        finally:
            await finish_within(2, reader.stop())
    return sum(max(0, end[part] - max(first[part], committed[part])) for part in partitions)
