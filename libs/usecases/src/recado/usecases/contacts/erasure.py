"""Erases a contact: cancels what waits for them, and deletes their texts, numbers and files.

It works in short transactions, and the contact's addresses are forgotten only in the last. So one
that is cut off is finished by asking again.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar, cast

from recado.domain import events as ev
from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.messages.endings import stopped_in_bulk
from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.store import applying, batch, erasure, objects
from recado.store.applying import Rebuilding
from recado.store.batch import Work
from recado.store.database import Connection
from recado.store.erasure import Forgotten
from recado.store.lookups import ANY_MESSAGE_TO_CONTACT
from recado.store.session import Session
from recado.store.tables import MESSAGES, OPT_OUTS, REPLIES, TICKETS
from recado.usecases.contacts import finding, opt_outs
from recado.usecases.contacts.finding import Search
from recado.usecases.contacts.opt_outs import Forms
from recado.usecases.contacts.shown_numbers import address_meant
from recado.usecases.messages import bulk_cancels
from recado.usecases.plumbing.core import Core, UseCase
from recado.usecases.plumbing.monitoring import log_and_count
from recado.usecases.plumbing.tx import Tx

T = TypeVar("T")


async def erase_contact(core: Core, tenant: str, user: str, number: str) -> int:
    """Returns how many messages it erased."""

    async def delete_contents(connection: Connection, step: tuple[list[Message], object]) -> None:
        await erasure.erase_messages(connection, tenant, step[0])

    async def forget(connection: Connection, contact: Forgotten | None) -> None:
        if contact is not None:
            await erasure.erase_contact(connection, tenant, contact)

    address, erased = await core.read(tenant, partial(address_meant, number=number)), 0
    while True:
        searches = await core.run(tenant, partial(_stop_sending, address=address))
        while searches:
            step = partial(_erase_some, searches=searches)
            messages, searches = await _transact(core, tenant, step, delete_contents)
            erased += len(messages)
        if await _transact(core, tenant, partial(_finish, user=user, address=address), forget):
            await objects.delete_marked(core.files, tenant)
            return erased


async def erase_again(connection: Connection, tenant: str, event: ev.ContactErased) -> None:
    """For a database that has gone back. The erasure's cancels are events of their own."""

    async def run(use_case: Callable[[Session], T]) -> T:
        call = Work(use_case)
        await applying.perform(connection, Rebuilding(tenant), [call])
        return cast(T, call.result)

    def erase_some(session: Session) -> tuple[list[Message], list[Search]]:
        messages, left = finding.next_messages(session, searches, bulk_cancels.CHUNK)
        _take_contents(session, messages)
        return messages, left

    forms: Forms = dict.fromkeys(filter(None, (event.contact, event.alias)))
    searches = await run(lambda it: finding.searches_for(forms, finding.tickets_of(it, forms)))
    while searches:
        messages, searches = await run(erase_some)
        await erasure.erase_messages(connection, tenant, messages)
    await erasure.erase_contact(connection, tenant, await run(partial(_forget, forms=forms)))
    # The event has no number to look for in them.
    await erasure.erase_all_from_reports(connection, tenant)


async def _transact(
    core: Core, tenant: str, use_case: UseCase[T], then: Callable[[Connection, T], Awaitable[None]]
) -> T:
    async with core.database.connection(tenant=tenant) as connection:
        await connection.execute("BEGIN")
        tx, result = await batch.run_alone(connection, tenant, core.new_tx, use_case)
        await then(connection, result)
        await batch.commit(connection, [tx])
    log_and_count(tx)
    return result


def _stop_sending(tx: Tx, address: str) -> list[Search]:
    # This row keeps the number known to the end, so that a repeat reads its digits the same way.
    tx.put(REPLIES, tx.contact(address), tx.get(REPLIES, tx.contact(address)) or {})
    opt_outs.cancel_for(tx, BulkCancel("contact_erased"), address)
    forms = finding.all_forms_of(tx, address)
    return finding.searches_for(forms, finding.tickets_of(tx, forms))


def _erase_some(tx: Tx, searches: list[Search]) -> tuple[list[Message], list[Search]]:
    messages, left = finding.next_messages(tx, searches, bulk_cancels.CHUNK)
    context = tx.context
    tx.append([it for one in messages for it in stopped_in_bulk(one, "contact_erased", context)])
    _take_contents(tx, messages)
    return messages, left


def _take_contents(session: Session, messages: list[Message]) -> None:
    for message in messages:
        present = session.existing(MESSAGES, message.id)
        session.put(MESSAGES, message.id, replace(present, content=present.content.erased()))


def _finish(tx: Tx, user: str, address: str) -> Forgotten | None:
    """None where a message came, or was retried, behind the searches."""
    forms = finding.all_forms_of(tx, address)
    with tx.together():
        has_messages = any(tx.ask(ANY_MESSAGE_TO_CONTACT, contact) for contact in forms)
    if has_messages:
        return None
    forgotten = _forget(tx, forms)
    first, *others = forms
    # The present alias comes last, and so is the one that stays paired with the number.
    for alias in reversed(others) if others else [None]:
        tx.emit(ev.ContactErased(first, alias, user_id=user))
    return forgotten


def _forget(session: Session, forms: Forms) -> Forgotten:
    with session.together():
        listed, tickets = session.get_all(OPT_OUTS, forms), finding.tickets_of(session, forms)
    for ticket in tickets:
        session.put(TICKETS, ticket.id, replace(ticket, content=ticket.content.erased()))
    for opt_out in listed:
        session.put(OPT_OUTS, opt_out.contact, replace(opt_out, content=opt_out.content.erased()))
    return Forgotten(forms, session.settings.default_country)
