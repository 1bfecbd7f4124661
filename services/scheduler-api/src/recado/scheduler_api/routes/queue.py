from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from recado.contracts import limits
from recado.contracts.answers import Data, HistoryEntry, Page, Results
from recado.contracts.fields import PathId
from recado.contracts.queue import (
    AudioInput,
    Cleared,
    HourlySends,
    Job,
    JobEdit,
    JobInput,
    MediaInput,
    OptOutRecord,
    QueueSettings,
    QueueStats,
    TemplateInput,
    TextInput,
)
from recado.contracts.templates import TemplateRecord
from recado.contracts.words import Kind
from recado.domain.messages.message import Message
from recado.scheduler_api.auth import (
    MESSAGE_CREATE,
    MESSAGE_DELETE,
    MESSAGE_READ,
    MESSAGE_UPDATE,
    any_of,
)
from recado.scheduler_api.request import ApiRequest
from recado.scheduler_api.routing import IDEMPOTENT, STOPS_MESSAGES, GuardedRoute, InputRules
from recado.scheduler_api.urls import (
    AccountId,
    EndsSeries,
    Id,
    PageNumber,
    PageSize,
    Search,
    Until,
    WholeNumber,
)
from recado.usecases.accounts import access, connection, holds
from recado.usecases.accounts.account_records import queue_settings, queue_stats
from recado.usecases.contacts import opt_outs
from recado.usecases.media.intake import attachment_of
from recado.usecases.messages import message_lists, scheduling
from recado.usecases.messages.message_records import job_record
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import job_list, queue_control, sending_order
from recado.usecases.queues.job_list import JobFilter, StatusFilter

router = APIRouter(prefix="/whatsapp", tags=["WhatsApp queue"], route_class=GuardedRoute)

# Base64 takes four characters for three bytes, and may be broken into lines.
_MEDIA_BYTES = limits.MEDIA_BYTES * 140 // 100 + limits.REQUEST_BYTES
_WITH_MEDIA = Depends(InputRules(max_bytes=_MEDIA_BYTES))


def _record(tx: Tx, job: Message) -> Job:
    return job_record(tx, job, sending_order.first_estimate(tx, job))


async def _enqueue(request: ApiRequest, account_id: str | None, body: JobInput) -> Response:
    attachment = attachment_of(body, request.upload)
    await request.wiring.media.check_url(request.tenant, attachment)
    user, media, template = request.user, attachment.media, scheduling.template_asked_for(body)
    listed = await request.templates_to_check(template, access.account_to_send_on, user, account_id)

    def enqueue(tx: Tx) -> Job:
        return _record(tx, scheduling.enqueue(tx, user, account_id, body, media, listed=listed))

    return await request.run_idempotently(enqueue, 201, upload=attachment.upload)


@router.post(
    "/send-message",
    status_code=201,
    response_model=Data[Job],
    dependencies=[MESSAGE_CREATE, IDEMPOTENT],
)
async def send_text(request: ApiRequest, body: TextInput, account_id: AccountId = None) -> Response:
    return await _enqueue(request, account_id, body)


@router.post(
    "/send-media",
    status_code=201,
    response_model=Data[Job],
    dependencies=[MESSAGE_CREATE, _WITH_MEDIA, IDEMPOTENT],
)
async def send_media(
    request: ApiRequest, body: MediaInput, account_id: AccountId = None
) -> Response:
    return await _enqueue(request, account_id, body)


@router.post(
    "/send-audio",
    status_code=201,
    response_model=Data[Job],
    dependencies=[MESSAGE_CREATE, _WITH_MEDIA, IDEMPOTENT],
)
async def send_audio(
    request: ApiRequest, body: AudioInput, account_id: AccountId = None
) -> Response:
    return await _enqueue(request, account_id, body)


@router.post(
    "/send-template",
    status_code=201,
    response_model=Data[Job],
    dependencies=[MESSAGE_CREATE, IDEMPOTENT],
)
async def send_template(
    request: ApiRequest, body: TemplateInput, account_id: AccountId = None
) -> Response:
    return await _enqueue(request, account_id, body)


@router.get("/templates", dependencies=any_of("MESSAGE_READ", "MESSAGE_CREATE"))
async def list_templates(
    request: ApiRequest,
    account_id: AccountId = None,
    ticket_id: Annotated[PathId | None, Query()] = None,
) -> Data[Results[TemplateRecord]]:
    """Those of an account, or of a ticket's account. It is empty where the gateway has none."""
    if ticket_id is None:
        account = (await request.read(access.seen_queue, request.actor, account_id)).account
        return Data(data=Results(results=await request.wiring.templates.records(account)))
    its = await request.read(access.account_of_ticket, ticket_id)
    return Data(data=Results(results=await request.wiring.templates.records(its)))


@router.get("/queue", response_model=Data[Page[Job]], dependencies=[MESSAGE_READ])
async def list_jobs(
    request: ApiRequest,
    account_id: AccountId = None,
    page: PageNumber = 1,
    limit: PageSize = 10,
    status: StatusFilter | None = None,
    number: WholeNumber = None,
    kind: Kind | None = None,
    campaign_id: Annotated[PathId | None, Query()] = None,
    search: Search = None,
) -> Response:
    """The jobs being sent, then those waiting in sending order, then the rest, latest first."""
    only, paging = JobFilter(status, number, kind, campaign_id, search), Paging(page, limit)
    return await request.stream_list(job_list.page, request.actor, account_id, only, paging)


@router.get("/queue/stats", dependencies=[MESSAGE_READ])
async def get_stats(request: ApiRequest, account_id: AccountId = None) -> Data[QueueStats]:
    return Data(data=await request.read(queue_stats, request.actor, account_id))


@router.get("/queue/activity", dependencies=[MESSAGE_READ])
async def get_activity(
    request: ApiRequest, account_id: AccountId = None
) -> Data[Results[HourlySends]]:
    """Jobs sent in each of the last 24 hours."""
    return Data(data=await request.query(job_list.activity, request.actor, account_id))


@router.post("/queue/pause", dependencies=[MESSAGE_UPDATE, STOPS_MESSAGES])
async def pause_queue(
    request: ApiRequest, account_id: AccountId = None, until: Until = None
) -> Data[QueueStats]:
    """`until` may be in the query or the body."""

    def pause(tx: Tx) -> QueueStats:
        return queue_stats(tx, request.actor, holds.pause(tx, request.actor, account_id, until).id)

    return Data(data=await request.run(pause))


@router.post("/queue/resume", dependencies=[MESSAGE_UPDATE])
async def resume_queue(request: ApiRequest, account_id: AccountId = None) -> Data[QueueStats]:
    account = await request.read(access.account_to_control, request.actor, account_id)
    check = await connection.check_connection(request.wiring.gateways, account.place)

    def resume(tx: Tx) -> QueueStats:
        return queue_stats(tx, request.actor, holds.resume(tx, request.actor, account.id, check).id)

    return Data(data=await request.run(resume))


@router.post(
    "/queue/clear",
    response_model=Data[Cleared],
    dependencies=[MESSAGE_DELETE, STOPS_MESSAGES, IDEMPOTENT],
)
async def clear_queue(request: ApiRequest, account_id: AccountId = None) -> Response:
    return await request.run_idempotently(
        lambda tx: Cleared(cleared=queue_control.clear(tx, request.user, account_id)), in_bulk=True
    )


@router.get("/queue/{id}", dependencies=[MESSAGE_READ])
async def get_job(request: ApiRequest, id: Id) -> Data[Job]:
    return Data(data=await request.query(job_list.one, request.actor, id))


@router.patch("/queue/{id}", dependencies=[MESSAGE_UPDATE])
async def edit_job(request: ApiRequest, id: Id, body: JobEdit) -> Data[Job]:
    def edit(tx: Tx) -> Job:
        return _record(tx, scheduling.edit(tx, request.user, id, body, "job"))

    return Data(data=await request.run(edit))


@router.delete("/queue/{id}", dependencies=[MESSAGE_DELETE, STOPS_MESSAGES])
async def cancel_job(request: ApiRequest, id: Id, series: EndsSeries = False) -> Data[Job]:
    def cancel(tx: Tx) -> Job:
        return _record(tx, scheduling.cancel(tx, request.user, id, "job", series=series))

    return Data(data=await request.run_bulk(cancel))


@router.post(
    "/queue/{id}/retry", response_model=Data[Job], dependencies=[MESSAGE_CREATE, IDEMPOTENT]
)
async def retry_job(request: ApiRequest, id: Id, account_id: AccountId = None) -> Response:
    """Sends a failed job again. If it is `unconfirmed`, the contact may get it twice."""
    return await request.run_idempotently(
        lambda tx: _record(tx, scheduling.retry(tx, request.user, id, "job", account_id))
    )


@router.get(
    "/queue/{id}/history", response_model=Data[Results[HistoryEntry]], dependencies=[MESSAGE_READ]
)
async def get_job_history(request: ApiRequest, id: Id) -> Response:
    return await request.stream_list(message_lists.history, request.actor, id, "job")


@router.get("/settings", dependencies=[MESSAGE_READ])
async def get_queue_settings(
    request: ApiRequest, account_id: AccountId = None
) -> Data[QueueSettings]:
    seen = await request.read(access.seen_queue, request.actor, account_id)
    return Data(data=queue_settings(seen.account))


@router.patch("/settings", dependencies=[MESSAGE_UPDATE])
async def change_queue_settings(
    request: ApiRequest, body: QueueSettings, account_id: AccountId = None
) -> Data[QueueSettings]:
    return Data(
        data=await request.run(queue_control.change_settings, request.actor, account_id, body)
    )


@router.get("/opt-outs", dependencies=[MESSAGE_READ])
async def list_opt_outs(
    request: ApiRequest,
    page: PageNumber = 1,
    limit: PageSize = 10,
    number: WholeNumber = None,
    search: Search = None,
) -> Data[Page[OptOutRecord]]:
    paging = Paging(page, limit)
    return Data(data=await request.query(opt_outs.opt_out_page, number, search, paging))


@router.put("/opt-outs/{number}", dependencies=[MESSAGE_UPDATE, STOPS_MESSAGES])
async def put_opt_out(request: ApiRequest, number: Id) -> Data[OptOutRecord]:
    entry = await request.run_bulk(opt_outs.put_opt_out, request.user, number)
    return Data(data=opt_outs.opt_out_record(entry))


@router.delete("/opt-outs/{number}", dependencies=[MESSAGE_DELETE])
async def delete_opt_out(request: ApiRequest, number: Id) -> Data[OptOutRecord]:
    entry = await request.run(opt_outs.delete_opt_out, request.user, number)
    return Data(data=opt_outs.opt_out_record(entry))
