"""Campaigns' sub-queues are kept apart from their account, which would otherwise grow with each.

The account has one summary for all the campaign sub-queues that the same rules govern. Within a
summary the earliest sub-queue always goes first, so a claim reads only that one.
"""

from recado.domain import events as ev
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey, SubQueues, with_replaced
from recado.domain.stored import Stored, replace


class CampaignSubQueue(Stored, frozen=True):
    account_id: str
    sub_queue: SubQueue

    @property
    def summary_id(self) -> str | None:
        return self.sub_queue.key_in_account.id if self.sub_queue.waiting else None

    @property
    def recorded_part(self) -> tuple[str | None, int]:
        """What the log alone decides, for comparing it with its replay."""
        return self.summary_id, self.sub_queue.waiting


def sub_queue_ids(campaign_id: str) -> tuple[str, str]:
    """A campaign has two, since rows that wait to be tried again stand apart from the others."""
    key = SubQueueKey("marketing", "campaign", campaign_id)  # The kind is no part of these ids.
    return key.id, replace(key, timing="retry").id


def first_sub_queue(event: ev.CampaignAccepted) -> SubQueue:
    key = SubQueueKey(event.kind, "campaign", event.campaign_id, event.cancel_on_reply)
    last = event.last_send_at or event.send_at
    return SubQueue(key, event.accepted, event.send_at, event.arrival, last)


def with_opened(sub_queues: SubQueues, summary: SubQueue, earliest: list[SubQueue]) -> SubQueues:
    """The summary's `earliest` sub-queues stand by themselves, and it keeps those behind them."""
    rest = replace(summary, waiting=0)
    if earliest and (waiting := summary.waiting - sum(it.waiting for it in earliest)) > 0:
        first, arrival = earliest[-1].bound
        rest = replace(summary, waiting=waiting, first=first, arrival=arrival + 1)
    return (*with_replaced(sub_queues, rest), *earliest)
