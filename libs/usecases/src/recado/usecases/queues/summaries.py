"""Reads the campaigns' sub-queues behind an account's summaries, only as far as is needed."""

from collections.abc import Sequence

from recado.domain.accounts.account import Account
from recado.domain.messages.message import Message
from recado.domain.queues.sub_queues import SubQueue, SubQueueKey, key_of
from recado.domain.queues.summaries import with_opened
from recado.domain.stored import replace
from recado.store.lookups import IN_SUMMARY
from recado.store.session import Session
from recado.store.tables import ACCOUNTS, CAMPAIGN_SUB_QUEUES

ALL = 1 << 24


def opened(
    session: Session, account: Account, most: int = ALL, only: Sequence[SubQueue] | None = None
) -> Account:
    """The account with each summary's earliest sub-queues standing alone, only for reading."""
    summaries = [it for it in (account.sub_queues if only is None else only) if it.key.is_summary]
    with session.together():
        found = [(it, _earliest(session, account, it, most)) for it in summaries]
    sub_queues = account.sub_queues
    for summary, earliest in found:
        sub_queues = with_opened(sub_queues, summary, earliest)
    return replace(account, sub_queues=sub_queues)


def tighten(session: Session, account_id: str, only: SubQueueKey | None = None) -> None:
    """A summary's bound stays behind when its earliest sub-queue moves on, ends or is paused."""
    account = session.existing(ACCOUNTS, account_id)

    def tightened(it: SubQueue) -> SubQueue:
        if it.key.is_summary and only in (None, it.key):
            for earliest in _earliest(session, account, it, 1):
                return replace(it, first=earliest.first, arrival=earliest.arrival)
        return it

    with session.together():
        sub_queues = tuple(map(tightened, account.sub_queues))
    if sub_queues != account.sub_queues:
        session.put(ACCOUNTS, account_id, replace(account, sub_queues=sub_queues))


def is_paused(session: Session, message: Message) -> bool:
    """Whether it waits in a paused campaign."""
    if message.campaign_id is None or message.status != "pending":
        return False
    return session.existing(CAMPAIGN_SUB_QUEUES, key_of(message).id).sub_queue.paused


def _earliest(session: Session, account: Account, summary: SubQueue, most: int) -> list[SubQueue]:
    found = session.select(IN_SUMMARY, (account.id, summary.key.id), most, summary.bound)
    return [it.sub_queue for it in found]
