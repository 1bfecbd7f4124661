"""An author's scheduled messages, and any message's history."""

from collections.abc import Sequence
from functools import partial

from recado.contracts.answers import HistoryEntry
from recado.contracts.scheduled import ScheduledMessage, TicketCheck
from recado.contracts.words import Origin, Status
from recado.domain.messages.message import Message
from recado.domain.messages.room import is_ticket_full
from recado.domain.tenants.actor import Actor
from recado.store import history as stored_history
from recado.store import log, published
from recado.store import messages as stored
from recado.store.messages import BY_TICKET, SCHEDULED, Where, is_claimed_in, stages_of
from recado.store.session import Entry
from recado.store.tables import MESSAGES, TICKETS, counts_of_author, counts_of_ticket
from recado.usecases.messages.loading import load_queues_of, scheduled_counts
from recado.usecases.messages.message_records import scheduled_record
from recado.usecases.messages.ownership import seen_message
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Paged, Paging, Portion, all_messages, portion_of
from recado.usecases.plumbing.tx import Tx


async def mine(
    view: View, user: str, status: Status | None, paging: Paging
) -> Paged[ScheduledMessage]:
    counts = await view.read(partial(scheduled_counts, counts_id=counts_of_author(user)))
    total = counts.of(status) if status else counts.total
    found = []
    if paging.span[0] < total:
        # Where none is being sent, all that are open are pending, and no row needs reading.
        narrowed = None if status == "pending" and not counts.processing else is_claimed_in(status)
        where = Where(SCHEDULED, [(user,)], stages_of(status), is_claimed=narrowed)
        offset, limit = paging.span
        found = await stored.page(view, where, offset, min(limit, total - offset))
    return Paged(await portion_of(view, MESSAGES, found, _records), paging.meta(total))


async def on_ticket(
    view: View, user: str, ticket_id: str, status: Status | None
) -> Portion[ScheduledMessage]:
    where = Where(
        BY_TICKET,
        [(ticket_id,)],
        stages_of(status),
        authors=[user],
        is_claimed=is_claimed_in(status),
    )
    return await all_messages(view, where, _records)


def check_ticket(tx: Tx, ticket_id: str) -> TicketCheck:
    with tx.together():
        ticket = tx.get(TICKETS, ticket_id)
        waiting = scheduled_counts(tx, counts_of_ticket(ticket_id)).open
    if ticket is None or ticket.deleted or ticket.content.value is None:
        return TicketCheck(status=None, on_whatsapp=False, full=False)
    return TicketCheck(
        status=ticket.status,
        on_whatsapp=ticket.account_id is not None,
        full=is_ticket_full(tx.settings.scheduled_messages, waiting),
    )


async def history(
    view: View, actor: Actor, message_id: str, origin: Origin | None
) -> Portion[HistoryEntry]:
    message = await view.read(lambda tx: seen_message(tx, actor, message_id, origin))
    return await history_at(view, message, message.positions)


async def history_at(
    view: View, message: Message, positions: Sequence[int], unshown: Sequence[Entry] = ()
) -> Portion[HistoryEntry]:
    """`unshown` are events that were read before, and whose texts did not fit in that portion."""
    if not unshown:
        unshown, positions = await stored_history.entries_of(view, message.id, positions)
    count = await stored_history.read_first_contents(view, unshown)
    entries = [
        HistoryEntry(
            id=it.id,
            type=log.NAMES[type(it.event)],
            time=it.time,
            data=published.data_of(it.event).model_dump(mode="json"),
        )
        for it in unshown[:count]
    ]
    rest = partial(history_at, message=message, positions=positions, unshown=unshown[count:])
    return Portion(entries, rest if positions or unshown[count:] else None)


def _records(tx: Tx, found: list[Message]) -> list[ScheduledMessage]:
    load_queues_of(tx, [it for it in found if it.status == "pending"])
    return [scheduled_record(tx, message) for message in found]
