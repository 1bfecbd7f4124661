from fastapi import APIRouter, Response

from recado.contracts.answers import Data, HistoryEntry, Page, Results
from recado.contracts.scheduled import EditInput, ScheduledMessage, ScheduleInput, TicketCheck
from recado.contracts.words import Status
from recado.scheduler_api.auth import MESSAGE_CREATE, MESSAGE_DELETE, MESSAGE_READ, MESSAGE_UPDATE
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.routing import IDEMPOTENT, STOPS_MESSAGES, GuardedRoute
from recado.scheduler_api.urls import EndsSeries, Id, PageNumber, PageSize
from recado.usecases.accounts import access
from recado.usecases.messages import message_lists, scheduling
from recado.usecases.messages.message_records import scheduled_record as record
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx

router = APIRouter(
    prefix="/scheduled-messages", tags=["Scheduled messages"], route_class=GuardedRoute
)


@router.post(
    "/create",
    status_code=201,
    response_model=Data[ScheduledMessage],
    dependencies=[MESSAGE_CREATE, IDEMPOTENT],
)
async def schedule_message(request: ApiRequest, body: ScheduleInput) -> Response:
    name, fallback = request.caller.name, body.fallback_template
    listed = await request.templates_to_check(fallback, access.account_of_ticket, body.ticket_id)
    return await request.run_idempotently(
        lambda tx: record(
            tx, scheduling.schedule(tx, request.user, body, name=name, listed=listed)
        ),
        201,
    )


@router.get("/check-ticket/{ticketId}", dependencies=[MESSAGE_CREATE])
async def check_ticket(request: ApiRequest, ticketId: Id) -> Data[TicketCheck]:
    """It tells nothing that an attempt to schedule on the ticket would not."""
    return Data(data=await request.read(message_lists.check_ticket, ticketId))


@router.get("/mine", response_model=Data[Page[ScheduledMessage]], dependencies=[MESSAGE_READ])
async def list_my_messages(
    request: ApiRequest, page: PageNumber = 1, limit: PageSize = 10, status: Status | None = None
) -> Response:
    return await request.stream_list(message_lists.mine, request.user, status, Paging(page, limit))


@router.get(
    "/by-ticket/{ticketId}",
    response_model=Data[Results[ScheduledMessage]],
    dependencies=[MESSAGE_READ],
)
async def list_my_messages_on_ticket(
    request: ApiRequest, ticketId: Id, status: Status | None = None
) -> Response:
    return await request.stream_list(message_lists.on_ticket, request.user, ticketId, status)


@router.patch("/update/{id}", dependencies=[MESSAGE_UPDATE])
async def edit_message(request: ApiRequest, id: Id, body: EditInput) -> Data[ScheduledMessage]:
    def edit(tx: Tx) -> ScheduledMessage:
        return record(tx, scheduling.edit(tx, request.user, id, body, "scheduled"))

    return Data(data=await request.run(edit))


@router.patch("/cancel/{id}", dependencies=[MESSAGE_DELETE, STOPS_MESSAGES])
async def cancel_message(
    request: ApiRequest, id: Id, series: EndsSeries = False
) -> Data[ScheduledMessage]:
    def cancel(tx: Tx) -> ScheduledMessage:
        return record(tx, scheduling.cancel(tx, request.user, id, "scheduled", series=series))

    return Data(data=await request.run_bulk(cancel))


@router.post(
    "/retry/{id}", response_model=Data[ScheduledMessage], dependencies=[MESSAGE_CREATE, IDEMPOTENT]
)
async def retry_message(request: ApiRequest, id: Id) -> Response:
    """Sends a failed message again. If it is `unconfirmed`, the contact may get it twice."""
    return await request.run_idempotently(
        lambda tx: record(tx, scheduling.retry(tx, request.user, id, "scheduled"))
    )


@router.get(
    "/history/{id}", response_model=Data[Results[HistoryEntry]], dependencies=[MESSAGE_READ]
)
async def get_message_history(request: ApiRequest, id: Id) -> Response:
    return await request.stream_list(message_lists.history, request.actor, id, "scheduled")
