from fastapi import Response

from recado.contracts.answers import HistoryEntry, Page, Results
from recado.contracts.scheduled import EditInput, ScheduledMessage, ScheduleInput, TicketCheck
from recado.contracts.words import Status
from recado.scheduler_api.answers import answer
from recado.scheduler_api.call import Call
from recado.scheduler_api.routing import EndsSeries, Id, PageNumber, PageSize, Routes
from recado.usecases.messages import message_lists as queries
from recado.usecases.messages import scheduling
from recado.usecases.messages.message_records import scheduled_record as record
from recado.usecases.plumbing.portions import Paging

routes = Routes("/scheduled-messages", "Scheduled messages")


@routes("POST /create", "MESSAGE_CREATE", ScheduledMessage, status=201, idempotent=True)
async def schedule_message(call: Call, body: ScheduleInput) -> Response:
    name = call.caller.name
    return await call.create(
        lambda tx: record(tx, scheduling.schedule(tx, call.user, body, name=name))
    )


@routes("GET /check-ticket/{ticketId}", "MESSAGE_CREATE", TicketCheck)
async def check_ticket(call: Call, ticketId: Id) -> Response:
    """It tells nothing that an attempt to schedule on the ticket would not."""
    return answer(await call.read(lambda tx: queries.check_ticket(tx, ticketId)))


@routes("GET /mine", "MESSAGE_READ", Page[ScheduledMessage])
async def list_my_messages(
    call: Call, page: PageNumber = 1, limit: PageSize = 10, status: Status | None = None
) -> Response:
    paging = Paging(page, limit)
    return await call.answer_list(lambda view: queries.mine(view, call.user, status, paging))


@routes("GET /by-ticket/{ticketId}", "MESSAGE_READ", Results[ScheduledMessage])
async def list_my_messages_on_ticket(
    call: Call, ticketId: Id, status: Status | None = None
) -> Response:
    return await call.answer_list(lambda view: queries.on_ticket(view, call.user, ticketId, status))


@routes("PATCH /update/{id}", "MESSAGE_UPDATE", ScheduledMessage)
async def edit_message(call: Call, id: Id, body: EditInput) -> Response:
    return answer(await call.run(lambda tx: record(tx, scheduling.edit(tx, call.user, id, body))))


@routes("PATCH /cancel/{id}", "MESSAGE_DELETE", ScheduledMessage, stops_messages=True)
async def cancel_message(call: Call, id: Id, series: EndsSeries = False) -> Response:
    return answer(
        await call.run_bulk(
            lambda tx: record(tx, scheduling.cancel(tx, call.user, id, "scheduled", series=series))
        )
    )


@routes("POST /retry/{id}", "MESSAGE_CREATE", ScheduledMessage, idempotent=True)
async def retry_message(call: Call, id: Id) -> Response:
    """Sends a failed message again. If it is `unconfirmed`, the contact may get it twice."""
    return await call.create(
        lambda tx: record(tx, scheduling.retry(tx, call.user, id, "scheduled")), 200
    )


@routes("GET /history/{id}", "MESSAGE_READ", Results[HistoryEntry])
async def get_message_history(call: Call, id: Id) -> Response:
    return await call.answer_list(lambda view: queries.history(view, call.user, id, "scheduled"))
