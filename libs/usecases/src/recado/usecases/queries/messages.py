"""An author's scheduled messages, and any message's history."""

from functools import partial

import msgspec

from recado.contracts.answers import HistoryEntry, Page, Results
from recado.contracts.events import EVENTS, MessageEvent, TicketMessageCreated
from recado.contracts.scheduled import ScheduledMessage, TicketCheck
from recado.contracts.words import Origin, Status
from recado.domain.messages import Message
from recado.domain.refusal import Refusal
from recado.domain.scheduling import is_ticket_full
from recado.store import keys
from recado.store import messages as stored
from recado.store.messages import STAGES, Where
from recado.store.tables import ACCOUNTS, TALLIES, TICKETS
from recado.usecases.core import View
from recado.usecases.messages import own, tally
from recado.usecases.queries import Paging
from recado.usecases.tx import Tx
from recado.usecases.views.messages import scheduled_record

_EVERY_ROW = 1 << 31


async def mine(
    view: View, user: str, status: Status | None, paging: Paging
) -> Page[ScheduledMessage]:
    key = keys.authored(user)
    counts = await view.read(partial(tally, key=key))
    total = counts.of(status) if status else counts.total
    found = []
    if paging.span[0] < total:
        # Where none is being sent, all that are open are pending, and no row needs reading.
        narrowed = None if status == "pending" and not counts.processing else _open_status(status)
        where = Where("list_key", [key], _stages(status), status=narrowed)
        offset, limit = paging.span
        found = await stored.page(view, where, offset, min(limit, total - offset))
    return Page(results=await view.read(partial(_records, found=found)), meta=paging.meta(total))


async def on_ticket(
    view: View, user: str, ticket_id: str, status: Status | None
) -> Results[ScheduledMessage]:
    where = Where(
        "group_key",
        [keys.ticket(ticket_id)],
        _stages(status),
        lists=[keys.authored(user)],
        status=_open_status(status),
    )
    found = await stored.page(view, where, 0, _EVERY_ROW)
    return Results(results=await view.read(partial(_records, found=found)))


def check_ticket(tx: Tx, ticket_id: str) -> TicketCheck:
    tx.prefetch(TALLIES, keys.ticket(ticket_id))
    ticket = tx.get(TICKETS, ticket_id)
    if ticket is None or ticket.deleted:
        return TicketCheck(status=None, on_whatsapp=False, full=False)
    waiting = tally(tx, keys.ticket(ticket_id)).open
    return TicketCheck(
        status=ticket.status,
        on_whatsapp=ticket.account_id is not None,
        full=is_ticket_full(tx.tenant.settings.scheduled_messages, waiting),
    )


async def history(view: View, user: str, message_id: str, origin: Origin) -> Results[HistoryEntry]:
    message = await view.read(
        partial(own_or_refuse, user=user, message_id=message_id, origin=origin)
    )
    return Results(
        results=[
            HistoryEntry(id=it.id, type=it.type, time=it.time, data=msgspec.json.decode(it.data))
            for it in await stored.history(view, message)
            if issubclass(EVENTS[it.type], MessageEvent | TicketMessageCreated)
        ]
    )


def own_or_refuse(tx: Tx, user: str, message_id: str, origin: Origin) -> Message:
    message = own(tx, user, message_id, origin)
    if message is None:
        raise Refusal("notFound", "You have no message with this id.")
    return message


def _open_status(status: Status | None) -> Status | None:
    return status if status in ("pending", "processing") else None


def _stages(status: Status | None) -> tuple[str, ...]:
    if status is None:
        return STAGES
    return ("open",) if _open_status(status) else (status,)


def _records(tx: Tx, found: list[Message]) -> list[ScheduledMessage]:
    for message in found:
        if message.account_id is not None and message.status == "pending":
            tx.prefetch(ACCOUNTS, message.account_id)
    return [scheduled_record(tx, message) for message in found]
