"""The tenant's opt-out list."""

from typing import Literal

from msgspec.structs import replace

from recado.contracts import events as ev
from recado.domain.directory import OptOut
from recado.domain.fences import Fence, Scan
from recado.domain.numbers import PHONE_SUFFIX, contact_of
from recado.domain.refusal import Refusal
from recado.store.tables import ALIASES, OPT_OUTS
from recado.usecases import endings, fences
from recado.usecases.shown_numbers import address_meant
from recado.usecases.tx import Tx


def put_opt_out(tx: Tx, user: str, number: str) -> OptOut:
    return opt_out(tx, user, address_meant(tx, number), "manual")


def delete_opt_out(tx: Tx, user: str, number: str) -> OptOut:
    forms = forms_of(tx, address_meant(tx, number))
    listed = [contact for contact in map(contact_of, forms) if endings.has_opted_out(tx, contact)]
    if not listed:
        raise Refusal("notFound", "The number is not on the opt-out list.")
    for contact in listed:
        tx.emit(ev.ContactOptedIn(user_id=user, contact=contact))
    return tx.existing(OPT_OUTS, listed[0])


def opt_out(tx: Tx, user: str, address: str, source: Literal["keyword", "manual"]) -> OptOut:
    forms = forms_of(tx, address)
    for form in forms:
        contact, alias_of = contact_of(form), None if form == forms[0] else contact_of(forms[0])
        known = tx.get(OPT_OUTS, contact)
        if known is None or known.lifted or known.alias_of != alias_of:
            tx.emit(
                ev.ContactOptedOut(
                    user_id=user, contact=contact, address=form, source=source, alias_of=alias_of
                )
            )
    cancel_for(tx, Fence("opted_out", only="marketing"), address)
    return tx.existing(OPT_OUTS, contact_of(forms[0]))


def forms_of(tx: Tx, address: str) -> list[str]:
    """A contact's known addresses, the phone number first."""
    alias = tx.get(ALIASES, contact_of(address))
    return sorted(filter(None, (address, alias)), key=lambda form: not form.endswith(PHONE_SUFFIX))


def cancel_for(tx: Tx, fence: Fence, address: str) -> None:
    contacts = tuple(map(contact_of, forms_of(tx, address)))
    scans = [Scan("contact", contact) for contact in contacts]
    fences.put_up(tx, replace(fence, contacts=contacts), scans)
