"""The bell: what an account's owner is owed, and when it may ring."""

from datetime import datetime, timedelta

from msgspec import Struct

from recado.contracts.words import NotificationType
from recado.domain.accounts import Account


class Notice(Struct, frozen=True):
    id: str
    user: str
    type: NotificationType
    account_id: str
    created_at: datetime


def owed(
    account: Account, quiet: timedelta, now: datetime
) -> list[tuple[datetime, NotificationType]]:
    """Each truth that the latest notifications do not tell, and the earliest time to tell it."""
    if account.removed:
        return []
    untold: list[NotificationType] = []
    truth = _connection_truth(account)
    if truth is not None and truth != account.connection_notice:
        untold.append(truth)
    if "failing" in account.holds and not account.failing_notice_given:
        untold.append("whatsapp_failing")
    told = account.notified_at
    return [(told[kind] + quiet if kind in told else now, kind) for kind in untold]


def _connection_truth(account: Account) -> NotificationType | None:
    if "disconnected" in account.holds:
        return "whatsapp_disconnected"
    if "gateway_unreachable" in account.holds:
        return "gateway_unreachable"
    if account.connection == "open" and account.connection_notice is not None:
        return "whatsapp_reconnected"
    return None
