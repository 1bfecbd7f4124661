"""An author's scheduled messages, and any message's history."""

from collections.abc import Sequence
from functools import partial

import msgspec

from recado.contracts.answers import HistoryEntry
from recado.contracts.events import EVENTS, MessageEvent, TicketMessageCreated
from recado.contracts.scheduled import ScheduledMessage, TicketCheck
from recado.contracts.words import Origin, Status
from recado.domain.messages import Message
from recado.domain.refusal import Refusal
from recado.domain.scheduling import is_ticket_full
from recado.store import keys
from recado.store import messages as stored
from recado.store.messages import STAGES, Where
from recado.store.tables import ACCOUNTS, MESSAGES, TALLIES, TICKETS
from recado.usecases.core import View
from recado.usecases.messages import own, tally
from recado.usecases.queries import Paging
from recado.usecases.queries.portions import Paged, Portion, all_messages, portion_of
from recado.usecases.tx import Tx
from recado.usecases.views.messages import scheduled_record


async def mine(
    view: View, user: str, status: Status | None, paging: Paging
) -> Paged[ScheduledMessage]:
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
    return Paged(await portion_of(view, MESSAGES, found, _records), paging.meta(total))


async def on_ticket(
    view: View, user: str, ticket_id: str, status: Status | None
) -> Portion[ScheduledMessage]:
    where = Where(
        "group_key",
        [keys.ticket(ticket_id)],
        _stages(status),
        lists=[keys.authored(user)],
        status=_open_status(status),
    )
    return await all_messages(view, where, _records)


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


async def history(view: View, user: str, message_id: str, origin: Origin) -> Portion[HistoryEntry]:
    message = await view.read(
        partial(own_or_refuse, user=user, message_id=message_id, origin=origin)
    )
    return await _history_at(view, message.id, message.positions)


async def _history_at(
    view: View, message_id: str, positions: Sequence[int]
) -> Portion[HistoryEntry]:
    events, left = await stored.history(view, message_id, positions)
    entries = [
        HistoryEntry(id=it.id, type=it.type, time=it.time, data=msgspec.json.decode(it.data))
        for it in events
        if issubclass(EVENTS[it.type], MessageEvent | TicketMessageCreated)
    ]
    return Portion(entries, (lambda later: _history_at(later, message_id, left)) if left else None)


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
