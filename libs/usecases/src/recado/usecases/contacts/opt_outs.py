"""The tenant's opt-out list."""

from functools import partial

from recado.contracts.answers import Page
from recado.contracts.queue import OptOutRecord
from recado.contracts.words import OptOutSource
from recado.domain import events as ev
from recado.domain.contacts.contact import OptOut
from recado.domain.contacts.numbers import PHONE_SUFFIX, display_number
from recado.domain.contents import OptOutContent
from recado.domain.messages.bulk_cancels import BulkCancel, Scan
from recado.domain.refusal import Refusal
from recado.domain.stored import replace
from recado.store import lists
from recado.store.tables import ALIASES, ERASURES, OPT_OUTS
from recado.usecases.contacts.shown_numbers import address_meant, read_search
from recado.usecases.messages import bulk_cancels, loading
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx

Forms = dict[str, str | None]


def put_opt_out(tx: Tx, user: str, number: str) -> OptOut:
    return opt_out(tx, user, address_meant(tx, number), "manual")


def delete_opt_out(tx: Tx, user: str, number: str) -> OptOut:
    if lifted := lift(tx, user, address_meant(tx, number)):
        return lifted[0]
    raise Refusal("notFound", "The number is not on the opt-out list.")


def lift(tx: Tx, user: str, address: str, only: OptOutSource | None = None) -> list[OptOut]:
    contacts = forms_of(tx, address)
    listed = [tx.existing(OPT_OUTS, it) for it in contacts if loading.has_opted_out(tx, it)]
    if any(only not in (None, it.source) for it in listed):
        return []
    for entry in listed:
        tx.emit(ev.ContactOptedIn(entry.contact, entry.content, user_id=user))
    return listed


def opt_out(
    tx: Tx, user: str, address: str, source: OptOutSource, *, erased: bool = False
) -> OptOut:
    """With `erased`, the contact is listed without their number."""
    forms = forms_of(tx, address)
    first, phone = next(iter(forms.items()))
    for contact, form in forms.items():
        alias_of = None if contact == first else first
        known = tx.get(OPT_OUTS, contact)
        # A contact can lift their choice in WhatsApp, which must not lift a STOP with it.
        is_firmer = known is not None and known.source == "whatsapp" != source
        if known is None or known.lifted or known.alias_of != alias_of or is_firmer:
            content = tx.new_content(OptOutContent(form or "", contact, alias_of and phone))
            content = content.erased() if erased or form is None else content
            tx.emit(ev.ContactOptedOut(contact, content, source, alias_of, user_id=user))
    cancel_for(tx, BulkCancel("opted_out", only="marketing"), address)
    return tx.existing(OPT_OUTS, first)


def forms_of(tx: Tx, address: str) -> Forms:
    """A contact's addresses by their opaque ids, the phone number first. An erased one is None."""
    contact = tx.contact(address)
    with tx.together():
        alias, erasure = tx.get(ALIASES, contact), tx.get(ERASURES, contact)
    own: Forms = {contact: address}
    if alias is not None:
        other: Forms = {alias.contact: alias.address}
        return own | other if address.endswith(PHONE_SUFFIX) else other | own
    if erasure and erasure.phone and erasure.lid:
        return dict.fromkeys((erasure.phone, erasure.lid)) | own
    return own


def cancel_for(tx: Tx, cancel: BulkCancel, address: str) -> None:
    contacts = tuple(forms_of(tx, address))
    scans = tuple(Scan("contact", (contact,)) for contact in contacts)
    bulk_cancels.start(tx, replace(cancel, contacts=contacts, scans=scans))


def opt_out_record(entry: OptOut) -> OptOutRecord:
    number = entry.address and display_number(entry.address)
    return OptOutRecord(number=number, source=entry.source, created_at=entry.created_at)


async def opt_out_page(
    view: View, number: str | None, search: str | None, paging: Paging
) -> Page[OptOutRecord]:
    only = await view.read(partial(read_search, number=number, search=search))
    found, total = await lists.opt_outs(view, paging.span, only.contact, only.part)
    return Page(results=[opt_out_record(entry) for entry in found], meta=paging.meta(total))
