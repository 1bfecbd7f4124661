"""Kafka: topics, a publisher and a consumer that find their own way back after an outage."""

from recado.runtime.kafka.bookmarks import group_lag
from recado.runtime.kafka.connection import KafkaUnavailable, client_options
from recado.runtime.kafka.consumer import Consumer
from recado.runtime.kafka.publisher import Publisher, RecordTooLarge
from recado.runtime.kafka.topics import Topics, TopicsMissing, ensure_topics

__all__ = [
    "Consumer",
    "KafkaUnavailable",
    "Publisher",
    "RecordTooLarge",
    "Topics",
    "TopicsMissing",
    "client_options",
    "ensure_topics",
    "group_lag",
]
