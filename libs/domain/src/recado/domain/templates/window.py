"""The 24 hours after a contact has written, outside of which some gateways send only templates."""

from datetime import datetime, timedelta

from recado.domain.accounts.account import Account
from recado.domain.accounts.hearing import has_heard_all_since
from recado.domain.contacts.replies import Reply
from recado.domain.gateway import Refused
from recado.domain.messages.message import Message

WINDOW = timedelta(hours=24)
CLOSED = Refused(
    "The contact has not written in the last 24 hours, so only a template can be sent.",
    "window_closed",
)


def applies_to(message: Message, account: Account) -> bool:
    return account.abilities.templates and message.form != "template"


def is_closed_for(message: Message, account: Account, last: Reply | None, now: datetime) -> bool:
    """`last` is the contact's latest message. Wherever a later one may be unheard, recado tries."""
    if message.met_closed_window and (last is None or last.written_at <= message.updated_at):
        return True
    if last is None or last.written_at < account.bound_at or now < last.written_at + WINDOW:
        return False
    return has_heard_all_since(account.hearing, now - WINDOW, now)
