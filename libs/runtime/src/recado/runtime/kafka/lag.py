"""How far a consumer group is behind."""

from recado.runtime.kafka.bookmarks import bookmarks
from recado.runtime.settings import KafkaSettings


async def group_lag(settings: KafkaSettings, group: str, topic: str) -> int:
    """The records of `topic` that `group` has not committed."""
    async with bookmarks(settings, group, topic) as marks:
        return sum(map(len, marks.unread.values()))
