"""What contacts' messages and receipts change: follow-ups, opt-outs and delivery times."""

from datetime import timedelta
from typing import Literal

from msgspec.structs import replace

from recado.contracts import events as ev
from recado.domain.directory import OptOut
from recado.domain.fences import Fence, Scan
from recado.domain.gateway import Inbound, Receipt
from recado.domain.keywords import is_opt_out
from recado.domain.numbers import PHONE_SUFFIX, contact_of, to_address
from recado.domain.refusal import Refusal
from recado.store.tables import ALIASES, ANSWERS, OPT_OUTS, Answer
from recado.usecases import endings, fences, outcomes
from recado.usecases.once import answer_key
from recado.usecases.tx import Tx

# The gateway retries a webhook for about 20 minutes; a host that forwards them may take longer.
OPT_OUT_REMEMBERED = timedelta(days=7)


def take_inbound(tx: Tx, account_id: str, inbound: Inbound) -> None:
    account = tx.account(account_id)
    if inbound.at < account.bound_at.replace(microsecond=0):
        return
    if inbound.phone and inbound.lid:
        _learn_pair(tx, account.owner, inbound.phone, inbound.lid)
    address = inbound.phone or inbound.lid or ""
    if is_opt_out(inbound.text, tx.tenant.settings.opt_out_keywords):
        # A repeat of this webhook must not undo an admin's taking the number off the list.
        key = answer_key("inbound", account_id, inbound.gateway_id)
        if tx.get(ANSWERS, key) is None:
            tx.put(ANSWERS, key, Answer(tx.now + OPT_OUT_REMEMBERED))
            _opt_out(tx, account.owner, address, "keyword")
    _cancel_for(tx, Fence("contact_replied", account_id=account_id, replied_at=inbound.at), address)


def take_receipt(tx: Tx, account_id: str, receipt: Receipt) -> None:
    message = outcomes.sent_as(tx, account_id, receipt.gateway_id)
    if message is None:
        outcomes.keep_early_receipt(tx, account_id, receipt.gateway_id, receipt.status)
        return
    if receipt.lid and message.address and message.address.endswith(PHONE_SUFFIX):
        _learn_pair(tx, message.author, message.address, receipt.lid)
    outcomes.apply_receipt(tx, tx.message(message.id), receipt.status)


def put_opt_out(tx: Tx, user: str, number: str) -> OptOut:
    return _opt_out(tx, user, _listed_address(tx, number), "manual")


def delete_opt_out(tx: Tx, user: str, number: str) -> OptOut:
    forms = _forms(tx, _listed_address(tx, number))
    listed = [contact for contact in map(contact_of, forms) if endings.has_opted_out(tx, contact)]
    if not listed:
        raise Refusal("notFound", "The number is not on the opt-out list.")
    for contact in listed:
        tx.emit(ev.ContactOptedIn(user_id=user, contact=contact))
    return tx.existing(OPT_OUTS, listed[0])


def _listed_address(tx: Tx, number: str) -> str:
    """The list shows international digits, and takes them back whatever the tenant's country."""
    try:
        return to_address(number, tx.tenant.settings.default_country)
    except Refusal:
        if number.isascii() and number.isdigit():
            return to_address(number, None)
        raise


def _forms(tx: Tx, address: str) -> list[str]:
    """A contact's known addresses, the phone number first."""
    alias = tx.get(ALIASES, contact_of(address))
    return sorted(filter(None, (address, alias)), key=lambda form: not form.endswith(PHONE_SUFFIX))


def _opt_out(tx: Tx, user: str, address: str, source: Literal["keyword", "manual"]) -> OptOut:
    forms = _forms(tx, address)
    for form in forms:
        contact, alias_of = contact_of(form), None if form == forms[0] else contact_of(forms[0])
        known = tx.get(OPT_OUTS, contact)
        if known is None or known.lifted or known.alias_of != alias_of:
            tx.emit(
                ev.ContactOptedOut(
                    user_id=user, contact=contact, address=form, source=source, alias_of=alias_of
                )
            )
    _cancel_for(tx, Fence("opted_out", only="marketing"), address)
    return tx.existing(OPT_OUTS, contact_of(forms[0]))


def _cancel_for(tx: Tx, fence: Fence, address: str) -> None:
    contacts = tuple(map(contact_of, _forms(tx, address)))
    scans = [Scan("contact", contact) for contact in contacts]
    fences.put_up(tx, replace(fence, contacts=contacts), scans)


def _learn_pair(tx: Tx, user: str, phone: str, lid: str) -> None:
    tx.prefetch(ALIASES, lid)
    if tx.get(ALIASES, contact_of(phone)) == lid and tx.get(ALIASES, lid) is not None:
        return
    tx.put(ALIASES, contact_of(phone), lid)
    tx.put(ALIASES, lid, phone)
    for contact in (contact_of(phone), lid):
        if endings.has_opted_out(tx, contact):
            _opt_out(tx, user, phone, tx.existing(OPT_OUTS, contact).source)
            return
