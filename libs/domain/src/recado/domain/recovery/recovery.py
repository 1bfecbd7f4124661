"""What recado finds when it compares a database that may have gone back with its events topic."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from recado.domain.stored import Stored

# How much of what followed the database's state the topic has. With `deleted`, Kafka's retention
# has taken the beginning. With `replaced`, it is not the topic that the database last saw.
Reach = Literal["whole", "deleted", "replaced"]


class Bookmark(Stored, frozen=True):
    """Where the topic's partitions ended at `at`. The database has every event before that."""

    topic: str
    ends: dict[int, int]
    at: datetime


class Recovery(Stored, frozen=True):
    """One comparison. It is the plan of a dry run, and the record of a real one."""

    noticed_at: datetime
    # A standby was promoted, or a backup restored. Otherwise Postgres has only been restarted.
    is_another_copy: bool
    reach: Reach
    # The database lacks nothing from before this time. It is None if it never saw the topic.
    whole_until: datetime | None
    # The time of the newest event in Kafka. Only the gateway knows what was sent after it.
    known_until: datetime | None = None
    # The events that the database lacked, by type.
    applied: dict[str, int] = field(default_factory=dict)
    # These could not be applied, since what they are about had not reached Kafka.
    passed_over: int = 0
    # By tenant, the campaigns of which only some rows had reached Kafka. They are left out whole.
    lost_campaigns: dict[str, list[str]] = field(default_factory=dict)
    # By tenant, the ids of the files that waiting messages need and the database lacks.
    lost_uploads: dict[str, list[str]] = field(default_factory=dict)

    @property
    def lacked_events(self) -> bool:
        return bool(self.applied or self.passed_over or self.lost_campaigns)

    @property
    def may_have_gone_back(self) -> bool:
        return self.is_another_copy or self.lacked_events or self.reach != "whole"

    @property
    def needs_operator(self) -> bool:
        """A restart beside a new topic is how a lost Kafka looks, and that must block no queue."""
        if self.reach == "replaced":
            return self.is_another_copy or self.lacked_events
        return self.reach == "deleted"


class Partition(Struct, frozen=True):
    """The offsets that Kafka keeps, and the time of the last event before the bookmark."""

    kept: range
    marked_at: datetime | None = None


def reach_of(bookmark: Bookmark | None, topic: str, partitions: Mapping[int, Partition]) -> Reach:
    if bookmark is None or bookmark.topic != topic:
        return "replaced"
    for number, end in bookmark.ends.items():
        found = partitions.get(number, Partition(range(0)))
        # A new topic of the same name is shorter, or has a later event in the bookmark's place.
        if found.kept.stop < end or (found.marked_at or bookmark.at) > bookmark.at:
            return "replaced"
    is_cut = any(it.kept.start > bookmark.ends.get(n, 0) for n, it in partitions.items())
    return "deleted" if is_cut else "whole"
