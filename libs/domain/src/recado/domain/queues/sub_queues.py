"""An account's queue is made of sub-queues, each in order of time and then of arrival.

Messages that the same rules govern share one, so that pacing can choose what leaves next from a
few figures and never reads the backlog.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from recado.contracts.words import Kind
from recado.domain.messages.message import MARKETING, Message
from recado.domain.stored import Stored, replace

# Jobs for later stand apart, so that the others' sub-queue can be counted as all due. Those that
# await the `previous` message of their sequence have no turn.
Timing = Literal["due", "later", "retry", "previous"]


class SubQueueKey(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """What a sub-queue's messages have in common. `summaries.py` explains the last two sources."""

    kind: Kind
    source: Literal["jobs", "chats", "campaign", "campaigns", "paused_campaigns"] = "jobs"
    campaign_id: str | None = None
    # Follow-ups stand apart, since they may have to wait for replies while the others go on.
    follow_ups: bool = False
    timing: Timing = "due"

    @property
    def id(self) -> str:
        """Its name in the database, which is only ever compared."""
        name = self.campaign_id or f"{self.source}:{self.kind}{'+followup' * self.follow_ups}"
        return name if self.timing == "due" else f"{name}+{self.timing}"

    @property
    def is_summary(self) -> bool:
        return self.source in ("campaigns", "paused_campaigns")


CHAT_KEYS = tuple(
    SubQueueKey("individual", "chats", None, follow_ups, timing)
    for follow_ups in (False, True)
    for timing in tuple[Timing, ...](("due", "retry", "previous"))
)


class SubQueue(Stored, frozen=True):
    """What is known of one sub-queue's pending messages without reading them.

    No message in it is ready before `first`, or at that time with a lower `arrival`. The head may
    have left since, so a claim checks this and moves it on. All of them are ready by `last`.
    """

    key: SubQueueKey
    waiting: int
    first: datetime
    arrival: int
    last: datetime
    # Only a campaign is paused by itself.
    paused: bool = False
    paused_until: datetime | None = None

    @property
    def is_held(self) -> bool:
        return self.paused or self.key.timing == "previous"

    @property
    def needs_replies(self) -> bool:
        """Whether a STOP or a reply would keep its messages from leaving."""
        return self.key.follow_ups or self.key.kind in MARKETING

    @property
    def bound(self) -> tuple[datetime, int]:
        return self.first, self.arrival

    @property
    def key_in_account(self) -> SubQueueKey:
        """Its own key, or for a campaign's, that of the summary which counts it."""
        if self.key.campaign_id is None:
            return self.key
        if self.paused:
            return replace(self.key, source="paused_campaigns", campaign_id=None)
        return replace(self.key, source="campaigns", campaign_id=None)


SubQueues = tuple[SubQueue, ...]


def key_of(message: Message) -> SubQueueKey:
    target, follow_ups = message.target, message.cancel_on_reply
    timing: Timing = "due" if message.retry_at is None else "retry"
    if message.awaits_previous:
        timing = "previous"
    if target.origin == "scheduled":
        return SubQueueKey(target.kind, "chats", None, follow_ups, timing)
    if target.campaign_id is not None:
        return SubQueueKey(target.kind, "campaign", target.campaign_id, follow_ups, timing)
    if timing == "due" and message.due_at > message.created_at:
        timing = "later"
    return SubQueueKey(target.kind, "jobs", None, follow_ups, timing)


def sub_queue_of(message: Message, *, paused: bool = False) -> SubQueue:
    """The sub-queue that this message would make by itself."""
    ready = message.ready_at
    return SubQueue(key_of(message), 1, ready, message.arrival, ready, paused)


def find(sub_queues: Iterable[SubQueue], key: SubQueueKey) -> SubQueue | None:
    for sub_queue in sub_queues:
        if sub_queue.key == key:
            return sub_queue
    return None


def joined(present: SubQueue | None, joining: SubQueue) -> SubQueue:
    if present is None or not present.waiting:
        return joining
    first, arrival = min(present.bound, joining.bound)
    waiting, last = present.waiting + joining.waiting, max(present.last, joining.last)
    return replace(present, waiting=waiting, first=first, arrival=arrival, last=last)


def with_replaced(sub_queues: SubQueues, new: SubQueue) -> SubQueues:
    """An account keeps no sub-queue in which nothing waits."""
    others = tuple([it for it in sub_queues if it.key != new.key])
    return (*others, new) if new.waiting else others


def with_joining(sub_queues: SubQueues, joining: SubQueue) -> SubQueues:
    joining = replace(joining, key=joining.key_in_account, paused_until=None)
    return with_replaced(sub_queues, joined(find(sub_queues, joining.key), joining))


def with_leaving(sub_queues: SubQueues, leaving: SubQueue) -> SubQueues:
    if (present := find(sub_queues, leaving.key_in_account)) is None:
        raise LookupError(f"sub-queue {leaving.key.id} is missing")
    return with_replaced(sub_queues, replace(present, waiting=present.waiting - leaving.waiting))
