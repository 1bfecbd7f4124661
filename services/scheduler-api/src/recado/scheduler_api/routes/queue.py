import asyncio
from typing import Annotated

from fastapi import Query, Response

from recado.contracts import limits
from recado.contracts.answers import HistoryEntry, Page, Results
from recado.contracts.fields import PathId
from recado.contracts.queue import (
    AudioInput,
    Cleared,
    HourlySends,
    Job,
    JobInput,
    MediaInput,
    OptOutRecord,
    QueueSettings,
    QueueStats,
    TextInput,
)
from recado.contracts.words import Kind
from recado.domain.messages.message import Message
from recado.scheduler_api.answers import answer, stream
from recado.scheduler_api.call import Call
from recado.scheduler_api.routing import (
    AccountId,
    EndsSeries,
    Id,
    PageNumber,
    PageSize,
    Routes,
    Search,
    WholeNumber,
)
from recado.store.database import ANSWER_SECONDS
from recado.usecases.accounts import connection, holds
from recado.usecases.accounts.account_records import queue_settings, queue_stats
from recado.usecases.contacts import opt_outs
from recado.usecases.contacts import opt_outs as directory_queries
from recado.usecases.media import reading as media_queries
from recado.usecases.media.intake import attachment_of
from recado.usecases.messages import message_lists as message_queries
from recado.usecases.messages import scheduling
from recado.usecases.messages.message_records import job_record
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import job_list as queries
from recado.usecases.queues import queue_control, sending_order
from recado.usecases.queues.job_list import JobFilter, StatusFilter

routes = Routes("/whatsapp", "WhatsApp queue")

# Base64 takes four characters for three bytes, and may be broken into lines.
WITH_MEDIA = limits.MEDIA_BYTES * 140 // 100 + limits.REQUEST_BYTES
_BYTES = "application/octet-stream"
_FILE = {"200": {"description": "The uploaded file.", "content": {_BYTES: {"schema": {}}}}}


def _record(tx: Tx, job: Message) -> Job:
    return job_record(tx, job, sending_order.first_estimate(tx, job))


async def _enqueue(call: Call, account_id: str | None, body: JobInput) -> Response:
    attachment = attachment_of(body, call.upload)
    await call.wiring.media.check_url(call.tenant, attachment)
    return await call.create(
        lambda tx: _record(
            tx, scheduling.enqueue(tx, call.user, account_id, body, attachment.media)
        ),
        upload=attachment.upload,
    )


@routes("POST /send-message", "MESSAGE_CREATE", Job, status=201, idempotent=True)
async def send_text(call: Call, body: TextInput, account_id: AccountId = None) -> Response:
    return await _enqueue(call, account_id, body)


@routes(
    "POST /send-media", "MESSAGE_CREATE", Job, status=201, idempotent=True, max_bytes=WITH_MEDIA
)
async def send_media(call: Call, body: MediaInput, account_id: AccountId = None) -> Response:
    return await _enqueue(call, account_id, body)


@routes(
    "POST /send-audio", "MESSAGE_CREATE", Job, status=201, idempotent=True, max_bytes=WITH_MEDIA
)
async def send_audio(call: Call, body: AudioInput, account_id: AccountId = None) -> Response:
    return await _enqueue(call, account_id, body)


@routes("GET /queue", "MESSAGE_READ", Page[Job])
async def list_jobs(
    call: Call,
    account_id: AccountId = None,
    page: PageNumber = 1,
    limit: PageSize = 10,
    status: StatusFilter | None = None,
    number: WholeNumber = None,
    kind: Kind | None = None,
    campaign_id: Annotated[PathId | None, Query()] = None,
    search: Search = None,
) -> Response:
    """The job being sent, then those waiting in sending order, then the rest, latest first."""
    only, paging = JobFilter(status, number, kind, campaign_id, search), Paging(page, limit)
    return await call.answer_list(
        lambda view: queries.page(view, call.user, account_id, only, paging)
    )


@routes("GET /queue/stats", "MESSAGE_READ", QueueStats)
async def get_stats(call: Call, account_id: AccountId = None) -> Response:
    return answer(queue_stats(await call.read(lambda tx: tx.own_account(call.user, account_id))))


@routes("GET /queue/activity", "MESSAGE_READ", Results[HourlySends])
async def get_activity(call: Call, account_id: AccountId = None) -> Response:
    """Jobs sent in each of the last 24 hours."""
    return answer(await call.query(lambda view: queries.activity(view, call.user, account_id)))


@routes("POST /queue/pause", "MESSAGE_UPDATE", QueueStats, stops_messages=True)
async def pause_queue(call: Call, account_id: AccountId = None) -> Response:
    return answer(queue_stats(await call.run(lambda tx: holds.pause(tx, call.user, account_id))))


@routes("POST /queue/resume", "MESSAGE_UPDATE", QueueStats)
async def resume_queue(call: Call, account_id: AccountId = None) -> Response:
    account = await call.read(lambda tx: tx.own_account(call.user, account_id))
    check = await connection.check_connection(call.wiring.gateway, account.instance)
    resumed = await call.run(lambda tx: holds.resume(tx, call.user, account.id, check))
    return answer(queue_stats(resumed))


@routes("POST /queue/clear", "MESSAGE_DELETE", Cleared, idempotent=True, stops_messages=True)
async def clear_queue(call: Call, account_id: AccountId = None) -> Response:
    return await call.create(
        lambda tx: Cleared(cleared=queue_control.clear(tx, call.user, account_id)),
        200,
        in_bulk=True,
    )


@routes("GET /queue/{id}", "MESSAGE_READ", Job)
async def get_job(call: Call, id: Id) -> Response:
    return answer(await call.query(lambda view: queries.one(view, call.user, id)))


@routes("DELETE /queue/{id}", "MESSAGE_DELETE", Job, stops_messages=True)
async def cancel_job(call: Call, id: Id, series: EndsSeries = False) -> Response:
    return answer(
        await call.run_bulk(
            lambda tx: _record(tx, scheduling.cancel(tx, call.user, id, "job", series=series))
        )
    )


@routes("GET /queue/{id}/media", "MESSAGE_READ", None, openapi={"responses": _FILE})
async def get_job_media(call: Call, id: Id) -> Response:
    async with asyncio.timeout(ANSWER_SECONDS):
        size, parts = await media_queries.upload_of(call.wiring.core, call.tenant, call.user, id)
    # The bytes are a user's, so no browser may take them for a page of this host.
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": "attachment",
        "X-Content-Type-Options": "nosniff",
    }
    return stream(call, parts, _BYTES, headers)


@routes("POST /queue/{id}/retry", "MESSAGE_CREATE", Job, idempotent=True)
async def retry_job(call: Call, id: Id, account_id: AccountId = None) -> Response:
    """Sends a failed job again. If it is `unconfirmed`, the contact may get it twice."""
    return await call.create(
        lambda tx: _record(tx, scheduling.retry(tx, call.user, id, "job", account_id)), 200
    )


@routes("GET /queue/{id}/history", "MESSAGE_READ", Results[HistoryEntry])
async def get_job_history(call: Call, id: Id) -> Response:
    return await call.answer_list(lambda view: message_queries.history(view, call.user, id, "job"))


@routes("GET /settings", "MESSAGE_READ", QueueSettings)
async def get_queue_settings(call: Call, account_id: AccountId = None) -> Response:
    return answer(await call.read(lambda tx: queue_settings(tx.own_account(call.user, account_id))))


@routes("PATCH /settings", "MESSAGE_UPDATE", QueueSettings)
async def change_queue_settings(
    call: Call, body: QueueSettings, account_id: AccountId = None
) -> Response:
    return answer(
        await call.run(
            lambda tx: queue_control.change_settings(
                tx, tx.own_account(call.user, account_id), body
            )
        )
    )


@routes("GET /opt-outs", "MESSAGE_READ", Page[OptOutRecord])
async def list_opt_outs(
    call: Call,
    page: PageNumber = 1,
    limit: PageSize = 10,
    number: WholeNumber = None,
    search: Search = None,
) -> Response:
    paging = Paging(page, limit)
    return answer(
        await call.query(lambda view: directory_queries.opt_out_page(view, number, search, paging))
    )


@routes("PUT /opt-outs/{number}", "MESSAGE_UPDATE", OptOutRecord, stops_messages=True)
async def put_opt_out(call: Call, number: Id) -> Response:
    entry = await call.run_bulk(lambda tx: opt_outs.put_opt_out(tx, call.user, number))
    return answer(directory_queries.opt_out_record(entry))


@routes("DELETE /opt-outs/{number}", "MESSAGE_DELETE", OptOutRecord)
async def delete_opt_out(call: Call, number: Id) -> Response:
    entry = await call.run(lambda tx: opt_outs.delete_opt_out(tx, call.user, number))
    return answer(directory_queries.opt_out_record(entry))
