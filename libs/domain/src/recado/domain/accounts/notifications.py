"""What an account's owner must be told, and when.

An account gets at most one notification of a type in each quiet period. When the connection
changes back within it, the earlier notification is renewed, so that the newest is always true.
"""

from datetime import datetime

from msgspec import Struct

from recado.contracts.words import AccountNotificationType, ConnectionCause, NotificationType
from recado.domain.accounts.account import NOTIFICATION_OF_HOLD, Account, News
from recado.domain.events import About, Failure
from recado.domain.policy import SendPolicy
from recado.domain.stored import Stored


class Notification(Stored, frozen=True):
    id: str
    user: str
    type: NotificationType
    account_id: str | None
    created_at: datetime
    cause: ConnectionCause | None = None
    failure: Failure | None = None
    about: About | None = None


class Owed(Struct, frozen=True):
    at: datetime
    type: AccountNotificationType
    cause: ConnectionCause | None = None
    renews: str | None = None


def owed(account: Account, policy: SendPolicy, now: datetime) -> list[Owed]:
    if account.removed:
        return []

    def earliest(kind: AccountNotificationType) -> datetime:
        told_at = account.notified_at.get(kind)
        return now if told_at is None else told_at + policy.notification_quiet

    found = []
    if (news := _connection_news(account)) is not None:
        kind, at = news[0], earliest(news[0])
        if news != account.newest_news and at > now:
            found.append(Owed(now, *news, renews=account.notification_ids[kind]))
        elif news != account.newest_news or kind != account.connection_notification:
            found.append(Owed(at, *news))
    for hold in account.holds:
        if (its_type := NOTIFICATION_OF_HOLD.get(hold)) and its_type not in account.holds_told:
            found.append(Owed(earliest(its_type), its_type))
    if (held_at := _first_held_unheard(account, policy)) is not None:
        found.append(Owed(max(held_at, earliest("replies_unheard")), "replies_unheard"))
    return found


def _connection_news(account: Account) -> News | None:
    if account.connection == "closed":
        return "whatsapp_disconnected", None
    if account.connection == "unreachable":
        return "gateway_unreachable", account.connection_cause
    # A gateway may say `open` while its sends fail, so after such a failure a send must prove it.
    awaits_proof = account.closed_sends and (
        account.claims or (account.sub_queues and not account.holds)
    )
    if account.connection == "open" and account.newest_news and not awaits_proof:
        return "whatsapp_reconnected", None
    return None


def _first_held_unheard(account: Account, policy: SendPolicy) -> datetime | None:
    hearing = account.hearing
    if account.heard_by is not None or hearing.owner_told or account.holds:
        return None
    unheard = (it for it in account.sub_queues if it.needs_replies and not it.is_held)
    due = min((it.first for it in unheard), default=None)
    if due is not None and hearing.silent_since and not account.abilities.history:
        return max(due, hearing.silent_since + policy.reply_read)  # A receipt takes a moment.
    if due is None or hearing.history_off_since or hearing.failing_since is None:
        return due
    return max(due, hearing.failing_since + policy.reply_read)  # One failed read is no news.
