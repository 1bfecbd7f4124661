from collections.abc import Callable
from functools import partial

from fastapi import Response
from fastapi.responses import StreamingResponse

from recado.contracts.answers import Page
from recado.contracts.campaigns import CampaignRecord, CampaignReport, CampaignRetried, RetryInput
from recado.scheduler_api import campaign_form, campaign_requests
from recado.scheduler_api.call import Call, answer
from recado.scheduler_api.request_fields import one_account
from recado.scheduler_api.routing import AccountId, Id, PageNumber, PageSize, Routes
from recado.store.session import START, Place
from recado.usecases import campaigns
from recado.usecases.campaign_intake import Intake
from recado.usecases.once import answer_once, data_of, earlier_answer
from recado.usecases.queries import Paging
from recado.usecases.queries import campaigns as queries
from recado.usecases.tx import Cause, Tx

routes = Routes("/whatsapp/campaigns", "Campaigns")

_CSV = {"200": {"description": "A row for each job.", "content": {"text/csv": {"schema": {}}}}}


async def _record(call: Call, campaign_id: str) -> CampaignRecord:
    return await call.read(lambda tx: queries.one(tx, call.user, campaign_id))


def _check_has_account(tx: Tx, user: str, account_id: str | None) -> None:
    """This comes before the body is read, and the body may yet say which account it is."""
    if account_id is not None or not tx.account_ids_of(user):
        tx.own_account(user, account_id)


async def _change(call: Call, campaign_id: str, change: Callable[[Tx, str, str], None]) -> Response:
    await call.run_bulk(lambda tx: change(tx, call.user, campaign_id))
    return answer(await _record(call, campaign_id))


@routes(
    "POST /",
    "MESSAGE_CREATE",
    CampaignReport,
    status=201,
    idempotent=True,
    max_bytes=campaign_form.MAX_BYTES,
    openapi=campaign_requests.openapi(),
)
async def create_campaign(
    call: Call, account_id: AccountId = None, dry_run: bool = False
) -> Response:
    """Recipients come as JSON, or as a CSV or XLSX `file`. A dry run answers 200."""
    campaign_requests.check_declared_size(call)
    await call.read(partial(_check_has_account, user=call.user, account_id=account_id))
    request = await campaign_requests.read(call)
    options, wiring = request.options, call.wiring
    account_id = one_account(account_id, options.account_id)
    once = None if options.dry_run else call.once(request.identity)
    async with wiring.campaign_slots:
        media = await wiring.media.take(
            call.tenant, options, content=request.media, keep=not options.dry_run
        )
        intake = Intake(
            wiring.core, call.tenant, call.user, options, media, Cause(call.traceparent)
        )
        report = await intake.run(account_id, request.recipients, once)
    return answer(report, 200 if options.dry_run else 201)


@routes("GET /", "MESSAGE_READ", Page[CampaignRecord])
async def list_campaigns(
    call: Call, account_id: AccountId = None, page: PageNumber = 1, limit: PageSize = 10
) -> Response:
    paging = Paging(page, limit)
    return answer(await call.query(lambda view: queries.page(view, call.user, account_id, paging)))


@routes("GET /{id}", "MESSAGE_READ", CampaignRecord)
async def get_campaign(call: Call, id: Id) -> Response:
    return answer(await _record(call, id))


@routes("GET /{id}/results.csv", "MESSAGE_READ", None, openapi={"responses": _CSV})
async def get_campaign_results(call: Call, id: Id) -> Response:
    campaign = await _record(call, id)
    chunks = await queries.results(call.wiring.core, call.tenant, call.user, id)
    headers = {
        "Content-Disposition": f'attachment; filename="results-{campaign.id}.csv"',
        "Cache-Control": "no-store",
    }
    return StreamingResponse(chunks, headers=headers, media_type="text/csv")


@routes("POST /{id}/pause", "MESSAGE_UPDATE", CampaignRecord, stops_messages=True)
async def pause_campaign(call: Call, id: Id) -> Response:
    return await _change(call, id, campaigns.pause)


@routes("POST /{id}/resume", "MESSAGE_UPDATE", CampaignRecord)
async def resume_campaign(call: Call, id: Id) -> Response:
    return await _change(call, id, campaigns.resume)


@routes("POST /{id}/cancel", "MESSAGE_UPDATE", CampaignRecord, stops_messages=True)
async def cancel_campaign(call: Call, id: Id) -> Response:
    return await _change(call, id, campaigns.cancel)


@routes("POST /{id}/retry", "MESSAGE_CREATE", CampaignRetried, idempotent=True)
async def retry_campaign(
    call: Call,
    id: Id,
    body: RetryInput | None = None,
    include_unconfirmed: bool = False,
    account_id: AccountId = None,
) -> Response:
    """Sends the failed jobs again. `include_unconfirmed` may be in the query or the body."""
    include_unconfirmed = include_unconfirmed or bool(body and body.include_unconfirmed)
    once = call.once(include_unconfirmed)
    if once and (earlier := await call.read(partial(earlier_answer, once=once))):
        return answer(data_of(earlier))
    retry = partial(
        campaigns.retry_chunk,
        user=call.user,
        campaign_id=id,
        account_id=account_id,
        until=(await call.read(lambda tx: tx.now), 0),
        include_unconfirmed=include_unconfirmed,
    )
    retried = 0
    since: Place | None = START
    while since is not None:
        chunk = await call.run(partial(retry, since=since))
        retried, since = retried + chunk.count, chunk.go_on_from
    result = CampaignRetried(**dict(await _record(call, id)), retried=retried)
    if once:
        # The chunks are several transactions, so the answer is only kept once they are all done.
        await call.run(lambda tx: answer_once(tx, once, lambda _: result))
    return answer(result)
