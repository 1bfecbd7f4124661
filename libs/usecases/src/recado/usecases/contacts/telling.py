"""Ties what a contact wrote to the message that it answers, and tells the host of both."""

from collections.abc import Collection
from datetime import datetime

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.contacts.replies import decide_reply, last_sent_before
from recado.domain.contents import ReceivedContent
from recado.domain.gateway import Inbound
from recado.domain.messages.message import Message
from recado.store.lookups import LAST_SENT_TO_CONTACT, TICKETS_OF_CONTACT, UNCONFIRMED
from recado.store.tables import MESSAGES, TICKETS
from recado.usecases.contacts.opt_outs import forms_of
from recado.usecases.messages.receipts import sent_as
from recado.usecases.messages.unconfirmed import UNCONFIRMED_COMPARED
from recado.usecases.plumbing.tx import Tx

_LATEST_TICKETS = 8


def tell_host(tx: Tx, account: Account, inbound: Inbound) -> None:
    # Its own time counts, since what was written while the phone was away comes after new sends.
    written_at = min(inbound.at, tx.now)
    forms = forms_of(tx, inbound.address)
    quoted = sent_as(tx, account.id, inbound.quoted_id) if inbound.quoted_id else None
    # A member of a group may quote its message in private. An erased message is nobody's.
    is_theirs = quoted and (quoted.contact in forms or (quoted.address or "").endswith("@g.us"))
    answered = quoted if is_theirs else _last_sent(tx, account, forms, written_at)
    if answered is not None:
        tx.append(decide_reply(answered, written_at))
    if not tx.settings.receive_messages:
        return
    contact, address = next((contact, it) for contact, it in forms.items() if it)
    said = ReceivedContent(contact, address, inbound.text, account.id, inbound.type, written_at)
    ticket_id = (answered and answered.target.ticket_id) or _ticket_of(tx, account, forms)
    received = ev.MessageReceived(
        user_id=account.owner,
        account_id=account.id,
        content=tx.new_content(said),
        type=inbound.type,
        received_at=written_at,
        in_reply_to=answered.id if answered else None,
        labels=answered.labels if answered else None,
        ticket_id=ticket_id,
    )
    tx.emit(received)


def tie_late(tx: Tx, account: Account, phone: str, written_at: datetime) -> None:
    """For a reply from an `@lid` whose number has only now become known."""
    if answered := _last_sent(tx, account, [tx.contact(phone)], written_at):
        tx.append(decide_reply(answered, written_at))


def _last_sent(
    tx: Tx, account: Account, contacts: Collection[str], written_at: datetime
) -> Message | None:
    """A message may have arrived long before recado learns that it was sent, if it ever does."""
    until = (written_at + tx.policy.stale_claim).isoformat()
    with tx.together():
        ids = [id for it in contacts for id in tx.ask(LAST_SENT_TO_CONTACT, it, account.id, until)]
        unconfirmed = [
            message
            for it in contacts
            for message in tx.select(UNCONFIRMED, (account.id, it), UNCONFIRMED_COMPARED)
        ]
    ids += [it.message_id for it in account.claims if it.reported_gateway_id]
    sent = [it for it in tx.get_all(MESSAGES, ids) if it.contact in contacts]
    return last_sent_before(written_at, sent + unconfirmed)


def _ticket_of(tx: Tx, account: Account, contacts: Collection[str]) -> str | None:
    """Their newest open ticket on this account."""
    with tx.together():
        ids = [id for it in contacts for id in tx.ask(TICKETS_OF_CONTACT, it)[-_LATEST_TICKETS:]]
    tickets = [it for it in tx.get_all(TICKETS, ids) if it.account_id == account.id]
    still_open = [it for it in tickets if it.status == "open" and not it.deleted]
    return max(still_open, key=lambda it: it.created_at).id if still_open else None
