"""Reads the campaigns' lines behind an account's summaries, only as far as they are needed."""

from collections.abc import Collection, Iterable

from recado.domain.accounts.account import Account
from recado.domain.messages.message import Message
from recado.domain.queues.summaries import CampaignLine, is_summary
from recado.domain.queues.summaries import opened as open_summary
from recado.domain.stored import replace
from recado.store.lookups import LINES_IN_SUMMARY
from recado.store.session import Session
from recado.store.tables import ACCOUNTS, CAMPAIGN_LINES

ALL = 1 << 24


def opened(
    session: Session, account: Account, most: int = ALL, names: Collection[str] | None = None
) -> Account:
    """The account with the earliest lines of each summary standing alone, only for reading."""
    summaries = [name for name in (account.lines if names is None else names) if is_summary(name)]
    _prefetch(session, account, summaries, most)
    lines = account.lines
    for name in summaries:
        lines = open_summary(lines, name, _earliest(session, account, name, most))
    return replace(account, lines=lines)


def tighten(session: Session, account_id: str, names: Iterable[str]) -> None:
    """A summary's bound stays where it was when its earliest line moves on, ends or is paused."""
    account, summaries = session.existing(ACCOUNTS, account_id), list(filter(is_summary, names))
    _prefetch(session, account, summaries, 1)
    lines = dict(account.lines)
    for name in summaries:
        for earliest in _earliest(session, account, name, 1):
            first, arrival = earliest.line.bound
            lines[name] = replace(lines[name], first=first, arrival=arrival)
    if lines != account.lines:
        session.put(ACCOUNTS, account_id, replace(account, lines=lines))


def is_paused(session: Session, message: Message) -> bool:
    """Whether it waits in a paused campaign."""
    if message.campaign_id is None or message.status != "pending":
        return False
    return session.existing(CAMPAIGN_LINES, message.line).line.paused


def _earliest(session: Session, account: Account, name: str, most: int) -> list[CampaignLine]:
    return session.select(LINES_IN_SUMMARY, (account.id, name), most, account.lines[name].bound)


def _prefetch(session: Session, account: Account, summaries: list[str], most: int) -> None:
    for name in summaries:
        key = account.id, name
        if (LINES_IN_SUMMARY, key) not in session.selections:
            # One more than is needed spares a second load when the first line ends.
            session.prefetch_selection(LINES_IN_SUMMARY, key, most + 1, account.lines[name].bound)
