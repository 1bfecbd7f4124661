from typing import Annotated

from fastapi import APIRouter, Query, Response

from recado.contracts.answers import CursorPage, Data, HistoryEntry, Results
from recado.contracts.labels import ReferenceText
from recado.contracts.supervision import DailyUsage, MessageRecord
from recado.contracts.words import Origin, Status
from recado.scheduler_api.auth import MESSAGE_SUPERVISE, any_of
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.routing import STOPS_MESSAGES, GuardedRoute
from recado.scheduler_api.urls import Cursor, Filter, From, Id, PageSize, To, WholeNumber
from recado.usecases.messages import message_lists, scheduling, search
from recado.usecases.messages.message_records import message_record
from recado.usecases.messages.search import MessageFilter
from recado.usecases.plumbing.tx import Tx
from recado.usecases.tenants import usage

router = APIRouter(tags=["Supervision"], route_class=GuardedRoute)

_READS = any_of("MESSAGE_READ", "MESSAGE_SUPERVISE")


@router.get("/messages", response_model=Data[CursorPage[MessageRecord]], dependencies=_READS)
async def search_messages(
    request: ApiRequest,
    number: WholeNumber = None,
    ticket_id: Filter = None,
    account_id: Filter = None,
    author_id: Filter = None,
    status: Status | None = None,
    origin: Origin | None = None,
    campaign_id: Filter = None,
    reference: Annotated[ReferenceText | None, Query()] = None,
    since: From = None,
    until: To = None,
    cursor: Cursor = None,
    limit: PageSize = 50,
) -> Response:
    """Jobs and scheduled messages, newest first. `from` and `to` are about `created_at`.

    With `MESSAGE_SUPERVISE` they are all authors', and without it the caller's own.
    """
    only = MessageFilter(
        number=number,
        ticket_id=ticket_id,
        account_id=account_id,
        author_id=author_id,
        status=status,
        origin=origin,
        campaign_id=campaign_id,
        reference=reference,
        since=since,
        until=until,
    )
    return await request.stream_list(search.page, request.actor, only, cursor, limit)


@router.get("/messages/{id}", dependencies=_READS)
async def get_any_message(request: ApiRequest, id: Id) -> Data[MessageRecord]:
    return Data(data=await request.read(search.one, request.actor, id))


@router.get(
    "/messages/{id}/history", response_model=Data[Results[HistoryEntry]], dependencies=_READS
)
async def get_any_history(request: ApiRequest, id: Id) -> Response:
    return await request.stream_list(message_lists.history, request.actor, id, None)


@router.post("/messages/{id}/cancel", dependencies=[MESSAGE_SUPERVISE, STOPS_MESSAGES])
async def cancel_any_message(request: ApiRequest, id: Id) -> Data[MessageRecord]:
    """Its author is notified, and its event names the caller."""

    def cancel(tx: Tx) -> MessageRecord:
        return message_record(tx, scheduling.cancel_as_supervisor(tx, request.user, id))

    return Data(data=await request.run(cancel))


@router.get("/usage", response_model=Data[Results[DailyUsage]], dependencies=[MESSAGE_SUPERVISE])
async def get_usage(
    request: ApiRequest, since: From = None, until: To = None, account_id: Filter = None
) -> Response:
    """By day and account. By default, this month so far."""
    return await request.stream_list(usage.of_days, since, until, account_id)
